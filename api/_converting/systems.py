"""`to_system`: a problem as one linear system, for any other solver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rewardsmith._problem import Problem, as_problem
from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import Number, exact
from rewardsmith.core.limits import RESULT_DIGITS
from rewardsmith.core.parsing import keyword, listed
from rewardsmith.core.runtime.deadline import timed
from rewardsmith.core.runtime.progress import stage
from rewardsmith.reductions.full_system import whole_system
from rewardsmith.rewards.reward import Reward
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.solvers.export import WRITERS
from rewardsmith.solvers.system import NamedSystem, System

_COMMENTS = {"smt2": ";", "lp": "\\", "opb": "*", "cnf": "c", "vipr": "%"}


@dataclass(frozen=True)
class TaskSystem:
    """This is a task as one linear `system`, which has a point exactly when the task is realizable.

    `variables` and `rows` are the names of the system's variables and rows.
    """

    system: System
    variables: Sequence[str]
    rows: Sequence[str]
    _space: RewardSpace = field(repr=False, compare=False)
    _estimated: bool | None = field(default=None, repr=False, compare=False)

    def reward(self, point: Iterable[Number]) -> Reward:
        """Return the reward of a point. It realizes the task if the system admits the point."""
        numbers = [exact(x, "point", RESULT_DIGITS) for x in listed(point, "point", "numbers")]
        if len(numbers) != len(self.variables):
            raise InputError(
                f"point: expected a number for each of the {len(self.variables)} variables, not {len(numbers)}"
            )
        return self._space.reward(numbers[: self._space.size])

    def export(self, to: str) -> str:
        """Return the text of an "smt2", "lp", "opb" or "cnf" file. The last two need finite values.

        "vipr" is as for `proof`, except that a realizable task is an error.
        """
        if (form := keyword(to, "to", [*WRITERS, "vipr"])) != "vipr":
            return self._text(form, list(WRITERS[form](self._named)))
        if (proof := self.proof(form)) is None:
            raise InputError("the task is realizable, so there is no proof that it is not")
        return proof

    def proof(self, to: str, *, time_limit: float | None = None) -> str | None:
        """Return a proof for another program that the system has no point, or None if the task is realizable.

        For finite values, "lrat" refutes the clauses of `export("cnf")`. For real rewards, "vipr" holds some of the
        rows and their refutation. Past `time_limit` seconds, raise `TimeoutError`.
        """
        from rewardsmith.solvers.proof_export import lrat, vipr

        form = keyword(to, "to", ("lrat", "vipr"))
        with timed(time_limit), stage("proving"):
            lines = (lrat if form == "lrat" else vipr)(self._named)
        return None if lines is None else self._text(form, lines)

    @property
    def _named(self) -> NamedSystem:
        return NamedSystem(self.system, self.variables, self.rows)

    def _text(self, form: str, lines: list[str]) -> str:
        if self._estimated and form in _COMMENTS:
            lines.insert(1, f"{_COMMENTS[form]} The environment is an estimate from samples.")
        return "\n".join([*lines, ""])


def to_system(problem: Problem) -> TaskSystem:
    """Return one linear system with all the rows of the task.

    The variables are all real or all finite, and begin with the reward's unknowns.
    """
    instance = as_problem(problem)._instance
    return TaskSystem(*whole_system(instance), instance.rule.space, problem._estimated)
