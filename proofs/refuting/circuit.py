"""The check of a `Circuit`: comparisons that cancel under just one choice of Farkas multipliers, up to scale.

If the multiplier of each inequality is positive, and one of them is strict, the comparisons cannot all hold. Scaled so
that those of the inequalities sum to 1, the multipliers solve a linear system. That is solved in intervals, or else
exactly.
"""

from collections.abc import Sequence
from contextlib import suppress

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.vector import Vector
from rewardsmith.proofs.certificates import Circuit, Ordered
from rewardsmith.proofs.realizing.checker import Checker, Unfounded
from rewardsmith.rewards.shaping import spanning_unknowns
from rewardsmith.tasks.orders.order import Order
from rewardsmith.tasks.orders.policy_order import PolicyRanking
from rewardsmith.tasks.task import Rule


def is_circuit(checker: Checker[Rule], circuit: Circuit, quickly: bool) -> bool:
    """Return whether the circuit refutes the order. With `quickly`, what intervals leave in doubt is rejected."""
    rule = checker.rule
    facts = [fact for fact in circuit.facts if isinstance(fact, Ordered)]
    environments = {fact.environment for fact in facts}
    if (
        not isinstance(rule, Order)
        or len(facts) < len(circuit.facts)
        or not environments <= {*range(rule.environments)}
    ):
        return False
    try:
        if ">" not in list(map(checker.relation, facts)):
            return False
    except Unfounded:
        return False
    if isinstance(rule, PolicyRanking) and len(environments) == 1:
        with suppress(*FLOAT_FAILURES):
            if _by_intervals(rule, facts):
                return True
    return not quickly and _exactly(rule, facts)


def _exactly(rule: Order, facts: Sequence[Ordered]) -> bool:
    """Return whether the exact null space is a line on which all inequalities have multipliers of one strict sign."""
    from flint import fmpz_mat

    rows: list[Vector] = [rule.form(f.environment, f.better).minus(rule.form(f.environment, f.worse)) for f in facts]
    columns = [[row.entries.get(j, 0) for row in rows] for j in {0, *(j for row in rows for j in row.entries)}]
    kernel, dimension = fmpz_mat(columns).nullspace()
    weights = [kernel[i, 0] for i, fact in enumerate(facts) if fact.relation != "="]
    return bool(dimension == 1 and all(weight * weights[0] > 0 for weight in weights))


def _by_intervals(rule: PolicyRanking, facts: Sequence[Ordered]) -> bool:
    """Return whether interval arithmetic proves that the multipliers are unique, and positive on the inequalities."""
    import numpy as np

    from rewardsmith.proofs.refuting.interval_solve import last_column

    e = facts[0].environment
    items = list({item: None for fact in facts for item in (fact.better, fact.worse)})
    kept = spanning_unknowns(rule.space, rule.mdps[e], [rule.policies[e][item] for item in items])
    if len(kept) != len(facts) - 1:
        return False
    forms, errors = rule.float_forms(e, items)
    better = [items.index(fact.better) for fact in facts]
    worse = [items.index(fact.worse) for fact in facts]
    values = forms[:, kept].toarray()
    is_inequality = np.array([fact.relation != "=" for fact in facts])
    system = np.vstack([(values[better] - values[worse]).T, is_inequality])
    try:
        inverse = np.linalg.inv(system)
    except np.linalg.LinAlgError:
        return False

    # A row of the inverse, without its last entry, multiplies the forms as a reward's weights do. So the error that it
    # inherits from them scales with that reward's bound on entries.
    rewards = np.zeros((len(facts), rule.space.size))
    rewards[:, kept] = inverse[:, :-1]
    inherited = np.outer(rule.space.floats.entry_bounds(rewards), errors[better] + errors[worse])
    weights, doubt = last_column(system, inverse, inherited)
    return bool((weights > doubt)[is_inequality].all())
