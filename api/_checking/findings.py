"""What an audit finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from rewardsmith.core.errors import printable
from rewardsmith.core.exact.rationals import text
from rewardsmith.formats.schema import FORMAT

_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Violation:
    """One way in which a reward fails.

    `kind` is "order", "unacceptable_optimal", "unacceptable_not_worse", "loop" or the milder "acceptable_suboptimal".
    `gap` is the difference of start values. It is exact, unless the problem is so large that it has a `gap_error`.
    For a goal it is the chance that is missing, and for a loop its mean reward.
    `deviations` maps each state where `policy` goes wrong to the actions that would be right.
    """

    kind: str
    environment: int
    message: str
    gap: Fraction
    line: str | None = None
    policy: Mapping[str, str] | None = None
    deviations: Mapping[str, tuple[str, ...]] | None = None
    gap_error: Fraction | None = None

    def to_dict(self) -> dict[str, Any]:
        """One of the `violations` of an audit's JSON."""
        deviations = None if self.deviations is None else {s: list(actions) for s, actions in self.deviations.items()}
        policy = None if self.policy is None else dict(self.policy)
        gaps = {"gap": text(self.gap), "gap_error": self.gap_error and text(self.gap_error)}
        parts = vars(self) | gaps | {"policy": policy, "deviations": deviations}
        return {key: part for key, part in parts.items() if part is not None}


@dataclass(frozen=True, kw_only=True)
class Loop:
    """States that an agent can stay among for ever by this `policy`, and its mean `reward` for a step."""

    environment: int
    policy: Mapping[str, str]
    reward: Fraction

    @property
    def states(self) -> tuple[str, ...]:
        """The states that it goes through."""
        return tuple(self.policy)

    def to_dict(self) -> dict[str, Any]:
        """The `loop` of an audit's JSON."""
        return vars(self) | {"states": list(self.states), "policy": dict(self.policy), "reward": text(self.reward)}


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`optimal_policies_acceptable` is None for an order.

    For a goal, `chance` is the least that an optimal policy has and `best_chance` the most that any has, in the first
    environment that fails or else the first. `loop` is one that an optimal agent can farm, or at discount 1 one that
    does not lose. `story` tells these in words.
    """

    realizes: bool
    violations: tuple[Violation, ...]
    optimal_policies_acceptable: bool | None
    notes: tuple[str, ...] = field(default=())
    chance: Fraction | None = None
    best_chance: Fraction | None = None
    loop: Loop | None = None
    story: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        """An audit is true if the reward realizes the task, so `assert audit(...)` does what it says."""
        return self.realizes

    def to_dict(self) -> dict[str, Any]:
        """As `audit --json` prints it."""
        parts = {key: text(part) if isinstance(part, Fraction) else part for key, part in vars(self).items()}
        parts |= {"violations": [each.to_dict() for each in self.violations], "notes": list(self.notes)}
        parts |= {"loop": self.loop and self.loop.to_dict(), "story": list(self.story) or None}
        return {"format": FORMAT} | {key: part for key, part in parts.items() if part is not None}

    def __str__(self) -> str:
        mild = ", though every optimal policy is acceptable" if self.optimal_policies_acceptable else ""
        lines = ["The reward realizes the task." if self.realizes else f"The reward does not realize the task{mild}."]
        if self.best_chance is None:  # The story of a goal covers its violations.
            lines += [f"  {each.message}" for each in self.violations[:_SHOWN]]
            if len(self.violations) > _SHOWN:
                lines.append(f"  and {len(self.violations) - _SHOWN} more; --json lists them all")
        return "\n".join(map(printable, [*lines, *self.story]))
