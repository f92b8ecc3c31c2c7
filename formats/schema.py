"""The keys of each file. Pydantic checks and describes them, and the tables inside have readers of their own."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.exact.rationals import brief, whole
from rewardsmith.core.parsing import folded, is_blank, named

FORMAT = 1  # The version number of the file format that is read and written.

T = TypeVar("T")
Shape = Annotated[T, SkipValidation]  # A shape for editors only: our own readers give better messages.

_Name = str | float
_Number = str | float
_Row = _Name | dict[str, _Number]
_Table = dict[str, _Number | dict[str, _Number | dict[str, _Number]]]
_Range = tuple[_Number | None, _Number | None]
_Place = _Name | list[_Name]
_Of = Literal["state", "next_state", "state_action", "transition"]
_OTHER_WORDS = {"gamma": "discount", "initial": "start", "env": "environment"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    _names: ClassVar[tuple[str, ...]] = ("start", "reach")  # Keys whose value may be a name such as `null`.

    @classmethod
    def read(cls, value: object, where: str) -> Self:
        """Return the section that a mapping describes.

        Keys may come in any letter case, and one with nothing after it counts as left out.
        """
        fields = cls.__pydantic_fields__
        given: dict[str, Any] = {}
        for key, item in named(value, where, f"keys such as {', '.join(list(fields)[:4])}").items():
            if (word := key if key in fields else folded(key)) not in fields:
                if key.startswith(("x-", "$")):  # For YAML anchors, and for `$schema`.
                    continue
                if (meant := _OTHER_WORDS.get(word)) in fields:
                    raise InputError(f"{where}: unknown key '{key}'; did you mean '{meant}'?")
                raise unknown(where, "key", key, fields)
            if word in given:
                raise InputError(f"{where}: the key '{word}' is given twice; keep one")
            if item is not None and (word in cls._names or not is_blank(item)):
                given[word] = item
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            if first["type"] == "missing":
                raise InputError(
                    f"{where}: the key '{key}' is missing. {fields[key].description or ''}".strip()
                ) from None
            raise InputError(f"{where}.{key}: {first['msg'].lower()}, not {excerpt(first['input'])}") from None


def check_format(document: object, where: str) -> None:
    """Raise `InputError` if the document states another format.

    Call this before anything else, since a newer file may hold unknown keys.
    """
    for key, value in document.items() if isinstance(document, Mapping) else ():
        if str(key).lower() == "format" and (version := whole(value, f"{where}.format")) != FORMAT:
            mend = "upgrade rewardsmith" if version > FORMAT else f"write `format: {FORMAT}`"
            raise InputError(f"{where}: format {brief(version)} is not one that this version reads ({FORMAT}); {mend}")


def estimate_key(is_estimated: bool | None) -> dict[str, bool]:
    """Return the key by which an answer says that it is about an estimate, or no key."""
    return {"estimated": True} if is_estimated else {}


class RewardSection(Section):
    """A reward: `of` with a `table`, or `weights` over the problem's features."""

    of: Shape[_Of | None] = Field(None, description="What the reward for a step depends on.")
    table: Shape[_Table | None] = Field(None, description="Nested as `of` says. A missing entry is 0.")
    weights: Shape[dict[str, _Number] | None] = Field(None, description="feature -> weight")


class EnvironmentSection(Section):
    """A finite environment: `transitions` with `start`, or a `gymnasium` id, a `prism` file or a `log`."""

    discount: Shape[_Number | None] = Field(None, description="At least 0, and below 1 unless episodes end.")
    start: Shape[_Row | None] = Field(None, description="A state, or states with their probabilities.")
    transitions: Shape[dict[str, dict[str, _Row] | None] | None] = Field(
        None, description="state -> action -> next state -> probability. A state with no actions ends the episode."
    )
    gymnasium: str | None = Field(None, description="A registered id, such as FrozenLake-v1.")
    options: Shape[dict[str, Any] | None] = Field(None, description="Passed to gymnasium.make.")
    seed: Shape[int | list[int] | None] = Field(
        None, description="For a simulator's reset. Several are equally likely."
    )
    prism: str | None = Field(None, description="A PRISM model, named from the folder of this file.")
    constants: Shape[dict[str, _Number | bool] | None] = Field(
        None, description="For those that the model leaves open."
    )
    log: str | None = Field(None, description="Logged transitions in CSV or Parquet, to estimate a model from.")
    bins: Shape[int | list[int | list[_Number]] | None] = Field(
        None,
        description="Cells for every dimension of an observation, or cells or edges for each. It makes an estimate.",
    )
    actions: Shape[list[_Number | list[_Number]] | None] = Field(None, description="Those that an estimate tries.")
    samples: Shape[int | None] = Field(None, description="Tries of each action in each cell (default 20).")
    estimated: bool | None = Field(None, description="This table is an estimate from samples.")
    layout: Shape[dict[str, tuple[int, int]] | None] = Field(None, description="state -> [column, row], for plots.")
    native_reward: Shape[RewardSection | None] = Field(None, description="What `native` stands for.")
    labels: Shape[dict[str, _Place | dict[str, _Range] | None] | None] = Field(
        None, description="name -> states; or in an estimate, name -> dimension -> [low, high]"
    )
    terms: Shape[dict[str, RewardSection] | None] = Field(None, description="name -> reward")
    time_limit: Shape[int | None] = Field(
        None, description="Where training cuts an episode. Audits and `learn` use it."
    )
    each: Shape[dict[str, Any] | None] = Field(
        None, description='One environment for each seed, discount, option or constant, as in {seed: "0..49"}.'
    )


class TaskSection(Section):
    """What the reward must achieve."""

    type: Shape[Literal["goal", "soap", "policy_order", "trajectory_order"]] = Field(
        description="It is goal, soap, policy_order or trajectory_order."
    )
    reach: Shape[_Place | None] = Field(None, description="A label, or a list of states.")
    stages: Shape[list[_Place] | None] = Field(None, description="What to reach, one after another.")
    formula: Shape[str | None] = Field(None, description="LTLf over labels, for some part of the run from its start.")
    repeat: bool | None = Field(None, description="Go through the stages again and again, for ever.")
    avoid: Shape[_Place | None] = Field(
        None, description="A label, or a list of states, not to be in before, or at all."
    )
    chance: Shape[_Number | None] = Field(None, description="The least chance of success; by default, the best.")
    regret: Shape[_Number | None] = Field(None, description="How far below the best the chance of success may be.")
    prefer: Shape[Literal["fastest"] | None] = Field(None, description="Among the policies with the best chance.")
    within: Shape[int | None] = Field(None, description="Only success in so many steps counts.")
    policies: Shape[dict[str, dict[str, _Row] | None] | None] = Field(None, description="name -> state -> action")
    criterion: Shape[Literal["equal", "range", "only"] | None] = Field(
        None, description="Good policies must tie, or beat the rest, or be the only optimal ones."
    )
    ignore_unreached: bool | None = Field(None, description="Judge a policy only in the states that it reaches.")
    allowed: Shape[dict[str, _Name | list[_Name]] | None] = Field(None, description="state -> acceptable actions")
    optimal_for: Shape[RewardSection | str | None] = Field(
        None, description="The reward whose optimal actions are the acceptable ones."
    )
    trajectories: Shape[dict[str, list[_Name]] | None] = Field(None, description="name -> [s0, a0, s1, a1, ...]")
    order: Shape[list[str] | str | None] = Field(None, description="Lines such as 'a > b = c'.")


class ClassSection(Section):
    """The rewards to search."""

    of: Shape[_Of] = Field("state_action", description="What the reward for a step depends on.")
    features: Shape[dict[str, _Table | _Number | None] | None] = Field(
        None, description="name -> a table, a number for every step, a label or a term"
    )
    values: Shape[list[_Number] | None] = Field(None, description="Each unknown takes one of these.")
    bounds: Shape[_Range | dict[str, _Range] | None] = Field(None, description="[low, high], for all or by feature.")
    loops: Shape[Literal["lose"] | None] = Field(None, description="Every loop must have a mean reward below 0.")


class ProblemFile(Section):
    """A rewardsmith problem: an environment, a task, and the class of rewards to search."""

    environment: Shape[EnvironmentSection | None] = None
    task: Shape[TaskSection | None] = None
    reward: Shape[ClassSection | None] = None
    environments: Shape[list[EnvironmentSection] | None] = Field(None, description="With the same states and actions.")
    format: Shape[Literal[1]] = 1


class ObjectiveSection(Section):
    reward: Any = Field(description="Write it as {of: ..., table: ...}.")
    discount: Any = Field(description="It is a number, or a table state -> action -> number.")
    weight: Any = 1


class ObjectivesFile(Section):
    environment: Any
    objectives: Any = Field(description="It maps names to a reward, a discount and a weight.")
    format: Any = 1


def problem_schema() -> dict[str, Any]:
    """Return a JSON Schema of the problem file, for editors."""
    schema = ProblemFile.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section["patternProperties"] = {r"^(x-|\$)": {}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
