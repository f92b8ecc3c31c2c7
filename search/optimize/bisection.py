"""Bisection on the objective finds the best reward among finite values.

It may start from a rounded reward and the bound that real rewards give. Before each halving it asks for any improvement
at all, so that it can prove an optimum. It can stop at any time with the best reward so far.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.runtime.deadline import TimeUp, current, share_of_the_rest, within
from rewardsmith.core.runtime.progress import stage
from rewardsmith.core.tuning import tuning
from rewardsmith.proofs.checked import CheckedReward
from rewardsmith.search.finite.decide import search_values
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.search.loop.session import Session
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.task import Rule


class Bisection:
    """This is an anytime search for an optimum. `best` holds the best reward and the bound so far.

    `better_than` returns the instance that asks for a reward that beats a value. `measured` returns a reward with its
    value.
    """

    def __init__(
        self,
        first: Best,
        better_than: Callable[[Fraction], Instance[Rule]],
        measured: Callable[[CheckedReward], Best],
        is_maximum: bool,
    ) -> None:
        self.best = first
        self._better_than = better_than
        self._measured = measured
        self._sign = 1 if is_maximum else -1

    def offer(self, reward: CheckedReward) -> None:
        """Keep the reward if it beats the best so far."""
        found = self._measured(reward)
        if self._sign * (found.value - self.best.value) > 0:
            self.best = replace(self.best, reward=found.reward, value=found.value)

    def run(self, session: Session, tolerance: Fraction | None, quickly: Callable[["Bisection"], None]) -> Best:
        """Return the best reward found once it is within the tolerance, or once time runs out.

        The heuristic `quickly` may first offer rewards and tighten the bound. It is skipped if the user named a
        backend.
        """
        with suppress(TimeUp), within(share_of_the_rest(0.95)), stage("optimizing"):  # The rest is for reporting.
            is_large = self.best.reward.instance.rule.size >= tuning().float_objective_from
            if session.automatic and is_large and tuning().rounding_heuristics:
                with suppress(*FLOAT_FAILURES):
                    quickly(self)
            while not self.best.is_within(tolerance or Fraction(0)):
                if not self._improves_on(self.best.value, session):
                    break
                assert self.best.bound is not None
                self._improves_on((self.best.value + self.best.bound) / 2, session)
        is_optimal = self.best.bound == self.best.value
        return replace(self.best, optimal=is_optimal, certificate=None if is_optimal else self.best.certificate)

    def _improves_on(self, value: Fraction, session: Session) -> bool:
        """Return whether some reward beats `value`. Keep that reward if so, and otherwise make `value` the bound."""
        verdict = search_values(Relaxation(self._better_than(value)), session)
        if isinstance(verdict, Unknown):
            if not current().expired:
                session.notes.append(f"the search for a better reward stopped early: {verdict.reason}")
            raise TimeUp
        if isinstance(verdict, CheckedReward):
            self.offer(verdict)
            return True
        self.best = replace(self.best, bound=value, certificate=None)
        return False
