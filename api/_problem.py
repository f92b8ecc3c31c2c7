"""A problem: environments, a task, and the rewards to search."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from rewardsmith._environment import Environment
from rewardsmith._formats.documents import read_document
from rewardsmith._formats.files import Source
from rewardsmith._formats.problems import read_problem, write_problem
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.names import listed
from rewardsmith.tasks.model import Model, build_model
from rewardsmith.tasks.rewards import RewardClass
from rewardsmith.tasks.space import RewardSpace
from rewardsmith.tasks.task import Task
from rewardsmith.tasks.transitions import aligned


@dataclass(frozen=True, init=False)
class Problem:
    """With several environments, one reward must realize the task in each. Only `convert` and `shape` need no task."""

    environments: tuple[Environment, ...]
    task: Task | None
    reward: RewardClass
    notes: tuple[str, ...] = field(compare=False, repr=False)
    _space: RewardSpace = field(compare=False, repr=False)
    _built: Model | None = field(compare=False, repr=False)

    def __init__(
        self,
        environment: Environment | Iterable[Environment],
        task: Task | None = None,
        reward: RewardClass | None = None,
    ) -> None:
        given = [environment] if isinstance(environment, Environment) else environment
        environments = tuple(listed(given, "environments", "Environment objects"))
        if not environments or not all(isinstance(each, Environment) for each in environments):
            raise InputError("environments: expected one Environment or more")
        if not isinstance(reward := reward or RewardClass(), RewardClass):
            raise InputError(f"reward: expected a RewardClass, not {excerpt(reward)}")
        first, *others = (each._mdp for each in environments)
        mdps = [first, *(aligned(mdp, first.layout, f"environments[{e}]") for e, mdp in enumerate(others, 1))]
        space = RewardSpace(mdps, reward)
        vars(self).update(environments=environments, task=task, reward=reward, _space=space)
        built = None if task is None else self._model_over(space)
        notes = dict.fromkeys([*(note for each in environments for note in each.notes), *space.notes])
        vars(self).update(_built=built, notes=tuple(notes))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """From the contents of a problem file."""
        return cls(*read_problem(document))

    def to_dict(self) -> dict[str, Any]:
        """The contents of a problem file, with imported environments written out."""
        return write_problem(self.environments, self.task, self.reward)

    @property
    def _model(self) -> Model:
        return self._built or self._model_over(self._space)

    @property
    def _maps(self) -> tuple[str, ...]:
        """The digests of the imported maps, unless an environment has none."""
        digests = [each._map for each in self.environments]
        return tuple(dict.fromkeys(filter(None, digests))) if all(digests) else ()

    def _model_over(self, space: RewardSpace) -> Model:
        if self.task is None:
            raise InputError("problem: the key 'task' is missing; say what the reward must achieve")
        return build_model(space, self.task, [each.native_reward for each in self.environments], self._space)

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.environments, self.task, self.reward)


def load(path: Source) -> Problem:
    """Read a problem from a JSON or YAML file. "-" is standard input."""
    return Problem.from_dict(read_document(path))


def as_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, not {excerpt(problem)}; make one with load or Problem.from_dict")
    return problem
