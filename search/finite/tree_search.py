"""Local search and branch and bound run here on a task's rows in floats, with the checker as their oracle."""

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.progress import stage
from rewardsmith.core.runtime.stats import count
from rewardsmith.core.tuning import tuning
from rewardsmith.proofs.checked import CheckedReward, check_refutation
from rewardsmith.search.finite.checker_oracle import CheckerOracle, as_clauses
from rewardsmith.search.loop.relaxation import Relaxation
from rewardsmith.search.loop.verdicts import Refuted, Verdict
from rewardsmith.solvers.boolean.proof_log import TOO_LARGE, TooLarge
from rewardsmith.solvers.integer.branch_and_bound import Accepted
from rewardsmith.solvers.integer.interleave import first_program, race, walk, within_budget
from rewardsmith.solvers.system import Unknown


class TreeSearch:
    """This is a resumable search: each method goes on from where the last stopped. Any "no" has been checked."""

    def __init__(self, relaxation: Relaxation) -> None:
        self._instance = relaxation.instance
        self._oracle = oracle = CheckerOracle(relaxation)
        can_walk = oracle.neighbourhood is None and tuning().local_search
        self._walking = walk(oracle, oracle.grid) if can_walk else None
        self._racing = race(oracle, oracle.grid, self._walking, oracle.neighbourhood)
        self._is_too_large = False

    @property
    def has_ties(self) -> bool:
        return self._oracle.floats.has_ties

    def run(self, work: float) -> Verdict | None:
        """Search locally and then branch. Return a verdict, or None if branching needs more than this much work."""
        return self.walk() or self.branch(work)

    def walk(self) -> CheckedReward | None:
        """Return a reward if local search finds one in about the time that the tree's first linear program takes."""
        if self._walking is None:
            return None
        with stage("searching among the values"):
            found = within_budget(self._walking, first_program(self._oracle))
        return None if found is None else found.answer

    def branch(self, work: float) -> Verdict | None:
        """Return a verdict, or None if it needs more than this much work."""
        oracle = self._oracle
        try:
            with stage("searching among the values"):
                found = None if self._is_too_large else within_budget(self._racing, work)
        except TooLarge:
            self._is_too_large = True
            found = None
        if found is None:
            return Unknown(TOO_LARGE) if self._is_too_large else None
        if isinstance(found, Accepted):
            return found.answer
        count("lemmas", len(found.lemmas))
        certificate = as_clauses(found.thresholds, found.lemmas, oracle.grid.values)
        if checked := check_refutation(self._instance, certificate):
            return Refuted(certificate, checked)
        if not oracle.trusting:
            raise InternalError("the checker rejects the proof of a branch and bound")
        oracle.trusting = False  # Floats closed some branch wrongly, so this time each is checked as it closes.
        self._racing = race(oracle, oracle.grid, self._walking, oracle.neighbourhood)
        return self.branch(work)
