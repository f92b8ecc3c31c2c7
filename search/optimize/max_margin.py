"""This module finds the reward with the widest margin, within [-1, 1] or among the finite values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rewardsmith.core.errors import FLOAT_FAILURES, InputError, InternalError
from rewardsmith.core.exact.domain import FREE
from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.core.exact.rationals import ONE, ZERO
from rewardsmith.proofs.checked import CheckedReward, check_refutation, examine
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.cutting_planes import Candidates
from rewardsmith.search.loop.relaxation import Relaxation, Trial, one_candidate
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.verdicts import passed
from rewardsmith.search.optimize.bisection import Bisection
from rewardsmith.search.optimize.optimize import optimized, with_some_margin
from rewardsmith.solvers.lp import exact_simplex as simplex
from rewardsmith.solvers.system import Row, System
from rewardsmith.tasks.instance import Margin
from rewardsmith.tasks.task import MarginKind


def widest(known: CheckedReward, kind: MarginKind, session: Session, tolerance: Fraction | None = None) -> Best | None:
    """Return the reward with the widest margin, or None if the task has no strict row.

    `known` is any reward that realizes the task.
    """
    relaxation = Relaxation(known.instance.within_unit_box().with_margin(Margin(kind, ZERO, exceeded=True)))
    if not any(relaxation.reduction.relation(key) == ">" for key in relaxation.keys):
        return None
    if known.instance.finite:
        return _widest_finite(relaxation, known.weights, session, tolerance)

    def scaled_down() -> Best | None:
        size = max(map(abs, known.weights))
        reward = with_some_margin(relaxation.instance, [weight / size for weight in known.weights])
        return None if reward is None else Best(reward, reward.instance.margin.size, optimal=False)

    return optimized(
        relaxation, tolerance, lambda floats: floats.widest(), lambda: _exactly(relaxation, session), scaled_down
    )


def _exactly(relaxation: Relaxation, session: Session) -> Best:
    """Return the exact optimum, from a linear program in which the margin is one more variable."""
    instance = relaxation.instance
    reduction = relaxation.reduction
    lead = len(reduction.domains)
    rows: list[Row] = []
    multipliers: Mapping[int, int] = {}

    def solve() -> Candidates[Trial] | None:
        nonlocal multipliers
        at_one = relaxation.rows(Margin(instance.margin.kind, ONE))
        rows[:] = [Row({**row.terms, lead: -row.constant}, ">=") if row.constant else row for row in at_one]
        found = session.exact.maximize(System([*reduction.domains, FREE], rows), {lead: 1})
        if isinstance(found, simplex.Contradiction) or found.point.at(lead) <= 0:
            return None
        multipliers = found.multipliers.entries
        return one_candidate(found.point.dense(instance.space.size), Margin(instance.margin.kind, found.point.at(lead)))

    if (reward := relaxation.tighten(solve)) is None:
        raise InputError("reward.bounds: a margin is measured within [-1, 1], where they leave none; scale them down")
    margin = reward.instance.margin
    wider = instance.with_margin(margin._replace(exceeded=True))
    certificate = relaxation.refutation(rows, multipliers).certificate
    return Best(reward, margin.size, certificate=passed(check_refutation(wider, certificate), "a bound").certificate)


def _widest_finite(relaxation: Relaxation, known: Weights, session: Session, tolerance: Fraction | None) -> Best:
    instance = relaxation.instance
    reduction = relaxation.reduction

    def tightest(weights: Weights) -> list[Any]:
        """Return keys of strict rows among which is the tightest. Floats rule out most, if exact rows are expensive."""
        keys = [key for key in relaxation.keys if reduction.relation(key) == ">"]
        with suppress(*FLOAT_FAILURES):
            if reduction.floats.replace_exact_rows(keys):
                leads = reduction.floats.matrix(keys).dot(rounded(weights).approximation.floats).tolist()
                return [keys[leads.index(min(leads))], *(key for key in keys if key in recalled)]
        return keys

    def measured(weights: Weights) -> Best:
        """Return the reward with the margin that the rows give it, adding any tighter row that the checker finds."""
        while True:
            size = min(reduction.form(key).dot(weights) for key in tightest(weights))
            found = examine(instance.with_margin(Margin(instance.margin.kind, size)), weights, reduction.cuts_per_round)
            if isinstance(found, CheckedReward):
                return Best(found, size, optimal=False)
            if not (
                fresh := {key: None for violated in found for key in reduction.cuts(violated) if key not in recalled}
            ):
                raise InternalError("the checker rejects the margin that the rows give")
            recalled.update(fresh)
            relaxation.add(fresh)

    def quickly(search: Bisection) -> None:
        from rewardsmith.search.optimize.rounding import widen

        widen(instance, search)

    recalled: set[Any] = set()
    largest = max(abs(value) for domain in reduction.domains for value in domain.values or ())
    limit = largest * reduction.form(tightest(known)[0]).norm("l1")
    search = Bisection(
        replace(measured(known), bound=limit),
        better_than=lambda size: instance.with_margin(instance.margin._replace(size=size)),
        measured=lambda reward: measured(reward.weights),
        is_maximum=True,
    )
    return search.run(session, tolerance, quickly)
