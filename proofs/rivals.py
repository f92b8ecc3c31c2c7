"""Bad policies whose start value does not stay below a threshold."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.numbers import ZERO
from rewardsmith.mdp.evaluation import FLOATS_FROM, Chain, Interval, Pay, StartValue
from rewardsmith.mdp.numbering import Policy
from rewardsmith.mdp.optimal import optimum_estimates
from rewardsmith.mdp.process import Mdp
from rewardsmith.tasks.acceptable import Acceptable, Branch
from rewardsmith.tasks.model import Margin

_FRINGE_UP_TO = 1_000  # States. The fringe takes a dense inverse.


def rivals(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """Some bad behaviours that come within the margin of the threshold, the least good value; none only if none do."""
    if FLOATS_FROM <= len(good.mdp.reachable) <= _FRINGE_UP_TO and good.mdp.discount < 1 and good.complete:
        return _in_fringe(good, pay, threshold, margin)
    return _in_branches(good, pay, threshold, margin)


def _in_fringe(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """Where good policies reach every choice, single improvements lead from any policy to a good one or past it. So
    if there is a rival, one differs from a good policy in one state, and loses its visits there times its gap."""
    import numpy as np

    from rewardsmith.mdp.enclosure import FixedMdp

    mdp = good.mdp
    seen: set[frozenset[int]] = set()
    for behaviour in good.distinct.values():
        policy = {s: behaviour.get(s, pairs[0]) for s, pairs in mdp.reachable.items()}
        chain = Chain(mdp, policy)
        visits = [ZERO] * len(pay)
        with suppress(FloatingPointError):
            visits = mdp.derived(FixedMdp).visit_ratios(policy, chain.float_solver(np.eye(len(policy)), False))
        values = next(chain.estimates(pay))
        lead = max(values.expected(mdp.start).high - threshold.interval.low + margin.size, ZERO)
        for pair in (pair for s, pairs in mdp.reachable.items() for pair in pairs if pair != policy[s]):
            if _loses(visits[pair], gap := values.gap(pair, pay[pair]), lead):
                continue
            checkpoint()
            other = mdp.behaviour({**policy, mdp.numbering.state_of[pair]: pair})
            if not good.accepts(other) and (key := frozenset(other.values())) not in seen:
                seen.add(key)
                if gap.sign() == -1 or not margin.clears(
                    threshold.compare(StartValue.of(mdp, other, pay), margin.size)
                ):
                    yield other


def _in_branches(good: Acceptable, pay: Pay, threshold: StartValue, margin: Margin) -> Iterator[Policy]:
    """A behaviour falls short of the optimum by its visits times its action gaps. Every behaviour of a branch visits
    the branch's state at least `reach` times, which clears most branches without a solve."""
    mdp = good.mdp
    best, _ = next(optimum_estimates(mdp, pay, mdp.reachable))
    lead = max(best.expected(mdp.start).high - threshold.interval.low + margin.size, ZERO)
    for branch in good.branches():
        doubtful = [pair for pair in branch.leaving if not _loses(branch.reach, best.gap(pair, pay[pair]), lead)]
        if doubtful and (rival := _best_rival(mdp, branch._replace(leaving=doubtful), pay, threshold, margin)):
            yield rival


def _loses(visits: Fraction, gap: Interval, lead: Fraction) -> bool:
    """Whether visits * gap is certain to exceed the lead."""
    return (
        visits.numerator * (gap.middle - gap.error) * lead.denominator
        > lead.numerator * visits.denominator * gap.denominator
    )


def _best_rival(mdp: Mdp, branch: Branch, pay: Pay, threshold: StartValue, margin: Margin) -> Policy | None:
    def open_in(s: int) -> list[int] | range:
        return branch.leaving if s == branch.state else [branch.fixed[s]] if s in branch.fixed else options[s]

    options = mdp.numbering.options
    for values, policy in optimum_estimates(mdp, pay, {s: open_in(s) for s in mdp.walk(open_in)}):
        bar = threshold.interval if values.error else threshold.sharpen()
        sign = bar.minus(values.expected(mdp.start)).sign(margin.size)
        if sign is not None and margin.clears(sign):
            return None
        behaviour = mdp.behaviour(policy)
        if values.error and not margin.clears(threshold.compare(StartValue.of(mdp, behaviour, pay), margin.size)):
            break
    return behaviour
