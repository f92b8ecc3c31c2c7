"""These strategies decide a SOAP or an order, and are tried from the cheapest on."""

from contextlib import suppress
from functools import cached_property

from rewardsmith.core.runtime.collector import paused_collection
from rewardsmith.core.runtime.stats import phase
from rewardsmith.proofs.checked import CheckedReward, check_refutation, check_reward
from rewardsmith.reductions.float_rows import Cost
from rewardsmith.reductions.selection import method_for
from rewardsmith.search.convex.simplify import polished
from rewardsmith.search.finite.certify import concluded
from rewardsmith.search.finite.decide import search_values
from rewardsmith.search.loop.cutting_planes import Candidates, Stalled
from rewardsmith.search.loop.relaxation import Relaxation, Trial
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.strategies import Strategy, first_verdict
from rewardsmith.search.loop.verdicts import Refuted, Verdict
from rewardsmith.solvers.backends.exact import candidates, hint
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.system import Infeasible, System, Unknown
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.orders.order import Order
from rewardsmith.tasks.task import Rule


def decide(instance: Instance[Rule], session: Session) -> Verdict:
    """Return the verdict on a convex task. A reward comes back checked; a certificate is checked by its user."""
    return first_verdict(_STRATEGIES, _Search(instance, session))


class _Search:
    def __init__(self, instance: Instance[Rule], session: Session) -> None:
        self.instance = instance
        self.session = session
        self.method = method_for(instance)

    @cached_property
    def relaxation(self) -> Relaxation:
        return Relaxation(self.instance)

    @property
    def tries_floats(self) -> bool:
        return self.session.allows_shortcuts and self.relaxation.reduction.floats.cost is not Cost.CHEAP

    @property
    def has_interior(self) -> bool:
        return not self.relaxation.reduction.floats.has_weak_rows


def _obstruction(search: _Search) -> Refuted | None:
    """Return a refutation if there is a bad policy that no Markov reward can tell from the good ones."""
    certificate = search.method.obstruction(search.instance)
    return None if certificate is None else Refuted(certificate)


def _guesses(search: _Search) -> CheckedReward | None:
    return next(
        filter(None, (check_reward(search.instance, each) for each in search.method.guesses(search.instance))), None
    )


def _cycle_search(search: _Search) -> Refuted | None:
    certificate = None if search.method.cycle is None else search.method.cycle(search.instance)
    return None if certificate is None else Refuted(certificate)


def _is_long_and_finite(search: _Search) -> bool:
    rule, backend = search.instance.rule, search.session.backend
    takes_clauses = backend is None or (type(backend) is Sat and backend.conflicts is None)
    return search.instance.finite and takes_clauses and isinstance(rule, Order) and rule.integer_values is not None


def _clauses_in_arrays(search: _Search) -> Verdict | None:
    from rewardsmith.search.finite.in_arrays import decide_in_arrays

    with paused_collection():
        return decide_in_arrays(search.instance, search.session)  # type: ignore[arg-type]


def _finite_values(search: _Search) -> Verdict:
    relaxation = search.relaxation
    verdict = search_values(relaxation, search.session, real_failure=lambda: _failure_of_real_rewards(relaxation))
    return concluded(relaxation, search.session, verdict)


def _failure_of_real_rewards(finite: Relaxation) -> Verdict | None:
    """Return None if a real reward realizes the task, and otherwise the verdict on real rewards."""
    real = finite.instance.relaxed()
    session = Session("auto", real)
    if not finite.reduction.seeds_are_all or finite.has_expensive_rows:
        verdict = first_verdict(_FOR_REAL_REWARDS, _Search(real, session))
        return None if isinstance(verdict, CheckedReward) else verdict
    outcome = session.solve(System(real.domains, finite.rows()))  # The finite search needs these rows anyway.
    if isinstance(outcome, Infeasible):
        return finite.refutation(finite.rows(), outcome.multipliers or {})
    return outcome if isinstance(outcome, Unknown) else None


def _float_cone(search: _Search) -> Verdict | None:
    """Look in floats for a point strictly inside the rows, and round it to a reward.

    If there seems to be none, keep only the rows that conflict. They may give a certificate at once; otherwise the
    exact solve starts from them.
    """
    from rewardsmith.solvers.lp.cone import Blocked, Cone

    relaxation = search.relaxation
    reduction = relaxation.reduction

    def solve() -> Candidates[Trial] | Refuted | None:
        ties = [key for key in relaxation.keys if reduction.relation(key) == "="]
        others = [key for key in relaxation.keys if reduction.relation(key) != "="]
        if not others or not reduction.domains:
            return None
        with phase("reducing"):
            matrix = reduction.floats.matrix(others)
        cone = Cone(System(reduction.domains, [reduction.row(key) for key in ties]), matrix)
        if isinstance(found := hint(cone), Blocked):
            blamed = set(found.rows)
            relaxation.restrict(ties + [key for i, key in enumerate(others) if i in blamed or reduction.essential(key)])
            circuit = reduction.floats.circuit(relaxation.keys) if relaxation.keys else None
            checked = None if circuit is None else check_refutation(relaxation.instance, circuit, quickly=True)
            return None if checked is None else Refuted(checked.certificate, checked)
        return Candidates(Trial(reduction.floats.weights(point)) for point in candidates(cone, found))

    with suppress(Stalled):
        return _polished(relaxation.tighten(solve))
    return None


def _float_optimum(search: _Search) -> Verdict | None:
    from rewardsmith.search.loop.float_lp import max_slack_reward

    with suppress(Stalled):
        return _polished(max_slack_reward(search.relaxation))
    return None


def _exact_rows(search: _Search) -> Verdict | None:
    return _polished(search.relaxation.solve_exactly(search.session))


def _polished(verdict: Verdict | None) -> Verdict | None:
    return polished(verdict) if isinstance(verdict, CheckedReward) else verdict


_FOR_REAL_REWARDS: list[Strategy[_Search]] = [
    Strategy("float_cone", _float_cone, lambda search: search.tries_floats and search.has_interior),
    Strategy("float_optimum", _float_optimum, lambda search: search.tries_floats and not search.has_interior),
    Strategy("exact_rows", _exact_rows),
]
_STRATEGIES: list[Strategy[_Search]] = [
    Strategy("obstruction", _obstruction),
    Strategy("guesses", _guesses, lambda search: search.session.allows_shortcuts),
    Strategy("clauses_in_arrays", _clauses_in_arrays, _is_long_and_finite),
    Strategy("cycle_search", _cycle_search, lambda search: search.method.cycle and search.tries_floats),
    Strategy("finite_values", _finite_values, lambda search: search.instance.finite),
    *_FOR_REAL_REWARDS,
]
