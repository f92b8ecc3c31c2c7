"""This module converts a reward to another class, keeping the expected reward of each state and action."""

from collections.abc import Sequence
from fractions import Fraction

from rewardsmith.core.errors import InternalError
from rewardsmith.core.exact.domain import FREE
from rewardsmith.core.exact.linear_solve import rank
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import current
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.solvers.backends.exact import Exact
from rewardsmith.solvers.system import Feasible, Infeasible, Row, System

# Expected rewards that no weights give together, keyed by environment and state-action pair.
Clash = dict[tuple[int, int], Fraction]


def matching(target: RewardSpace, source: RewardSpace, weights: Weights) -> Weights | Clash:
    """Return weights of `target` with the expected rewards that `weights` have in `source`.

    If there are none, return some of those expected rewards that `target` cannot give together.
    """
    entries = source.entries(weights)
    pays = [list(source.pay(mdp, entries)) for mdp in source.mdps]

    def matches(trial: Sequence[Fraction]) -> bool:
        return [list(target.pay(mdp, target.entries(trial))) for mdp in target.mdps] == pays

    plain = pays[0] if target.of == "state_action" else target.imitation(source, entries)
    if not target.columns and matches(plain):
        return plain
    forms = _forms(target)
    wanted = [pays[e][pair] for e, pair in forms]
    rows = [
        Row({j: c * pay.denominator for j, c in form.entries.items()}, "=", pay.numerator * form.denominator)
        for form, pay in zip(forms.values(), wanted)
    ]
    system = System([FREE] * target.size, rows)
    match Exact().solve(system, current()):
        case Feasible(point) if matches(point):
            return point
        case Infeasible(multipliers) if multipliers and system.refuted_by(multipliers):
            return {key: pay for i, (key, pay) in enumerate(zip(forms, wanted)) if i in multipliers}
    raise InternalError("a conversion fails its check")


def is_determined(space: RewardSpace) -> bool:
    """Return whether no two rewards of the class have the same expected rewards."""
    return rank([form.entries for form in _forms(space).values()]) == space.size


def _forms(space: RewardSpace) -> dict[tuple[int, int], Vector]:
    """Return each expected reward as a linear form in the weights, keyed by environment and state-action pair."""
    return {(e, k): space.form(mdp, Vector({k: 1})) for e, mdp in enumerate(space.mdps) for k in range(len(mdp.moves))}
