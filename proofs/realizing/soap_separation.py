"""The separation oracle of a SOAP: it finds bad policies whose start value does not stay below a threshold."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.graph.qualitative import prob1_e
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import StartValue
from rewardsmith.mdp.values.policy_iteration import optimum_estimates
from rewardsmith.mdp.values.values import Interval, Pay
from rewardsmith.tasks.instance import Margin
from rewardsmith.tasks.soap.acceptable_set import Acceptable, Branch


def unseparated_policies(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """Yield bad behaviours that are not below the threshold by the margin: at least one, if there are any.

    The threshold is the least value of a good policy.
    """
    return (_in_fringe if good.has_bounded_detours else _in_branches)(good, pay, threshold, margin)


def _in_fringe(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """Yield counterexamples that differ from a good policy in just one state.

    If good policies reach every state that has a choice, single improvements lead from any policy to a good one or past
    it. So if there is a counterexample, there is one of this form. It falls short of the good policy by its visits to
    that state times its action gap.
    """
    mdp = good.mdp
    seen: set[frozenset[int]] = set()
    for key in good.distinct:
        detours = good.detours(key)
        visits = [0.0] * len(pay)
        with suppress(*FLOAT_FAILURES):
            visits = detours.visit_bounds()[0].tolist()
        values = next(detours.chain.estimates(pay))
        lead = max(values.from_start().high - threshold.interval.low + margin.size, ZERO)
        others = (pair for s, pairs in mdp.reachable.items() for pair in pairs if pair != detours.policy[s])
        for pair in values.costing_at_most(others, visits, lead):
            checkpoint()
            other = detours.behaviour(pair)
            if not good.accepts(other) and (pairs := frozenset(other.values())) not in seen:
                seen.add(pairs)
                if not margin.clears(threshold.compare(StartValue.of(mdp, other, pay), margin.size)):
                    yield other


def _in_branches(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """Yield a counterexample from each branch of bad behaviours that has one.

    A behaviour falls short of the optimum by its visits times its action gaps. Every behaviour of a branch visits the
    branch's state at least `reach` times, which rules out most branches without a solve.
    """
    mdp = good.mdp
    best, _ = next(optimum_estimates(mdp, pay, mdp.reachable))
    lead = max(best.from_start().high - threshold.interval.low + margin.size, ZERO)
    for branch in good.branches():
        doubtful = [pair for pair in branch.leaving if not _loses(branch.reach, best.gap(pair, pay[pair]), lead)]
        if doubtful and (counterexample := _best_rival(mdp, branch._replace(leaving=doubtful), pay, threshold, margin)):
            yield counterexample


def _loses(visits: Fraction, gap: Interval, lead: Fraction) -> bool:
    """Return whether visits * gap is certain to exceed `lead`."""
    return (
        visits.numerator * (gap.middle - gap.error) * lead.denominator
        > lead.numerator * visits.denominator * gap.denominator
    )


def _best_rival(mdp: Mdp, branch: Branch, pay: Pay, threshold: StartValue, margin: Margin) -> Policy | None:
    """Return a behaviour of the branch that is not below the threshold by the margin, or None if there is none."""

    def open_in(s: int) -> list[int] | range:
        return branch.leaving if s == branch.state else [branch.fixed[s]] if s in branch.fixed else options[s]

    options = mdp.numbering.options
    choices: Choices = {s: open_in(s) for s in mdp.reachable_states(open_in)}
    if mdp.is_endless:
        ending = prob1_e(mdp, choices)
        if any(s in choices and s not in ending for s in mdp.origins):
            return None
        choices = ending
    for values, policy in optimum_estimates(mdp, pay, choices):
        if threshold.interval.minus(values.from_start()).sign(margin.size) == 1:
            return None
        behaviour = mdp.behaviour(policy)
        value = StartValue.of(mdp, behaviour, pay) if values.error else StartValue(iter([values]))
        if not margin.clears(threshold.compare(value, margin.size)):
            return behaviour
    return None
