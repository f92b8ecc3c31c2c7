"""The checker's verdicts. A result with `proof: checked` is built from one, and only this module makes them."""

from dataclasses import InitVar, dataclass
from itertools import islice

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.stats import count, phase
from rewardsmith.proofs.certificates import Breach, Certificate, Ordered
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.rewards.machine import RewardMachine
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.instance import ANY_LEAD, Model
from rewardsmith.tasks.task import Rule

_SEAL = object()


@dataclass(frozen=True)
class Checked:
    """A claim that holds of `model`, under that model's conditions. `dataclasses.replace` cannot carry the seal."""

    seal: InitVar[object]
    model: Model[Rule]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise InternalError("only the checker may call a claim checked")


@dataclass(frozen=True)
class CheckedReward(Checked):
    weights: Weights


@dataclass(frozen=True)
class CheckedRefutation(Checked):
    certificate: Certificate


@dataclass(frozen=True)
class CheckedMachine(Checked):
    machine: RewardMachine


def examine(model: Model[Rule], weights: Weights, most: int | None = None) -> CheckedReward | list[Breach]:
    """The verdict, or up to `most` facts that the weights fail. There are none if they lie outside the class."""
    if not model.admits(weights):
        return []
    count("checks")
    with phase("checking"):
        return list(islice(checker_for(model).breaches(weights), most)) or CheckedReward(_SEAL, model, weights)


def check_reward(model: Model[Rule], weights: Weights) -> CheckedReward | None:
    found = examine(model, weights, most=1)
    return found if isinstance(found, CheckedReward) else None


def check_kept_lines(model: Model[Rule], weights: Weights) -> CheckedReward | None:
    """That the weights obey an order, less exactly the lines that they break."""
    if not model.admits(weights):
        return None
    with phase("checking"):
        facts = [breach.fact for breach in checker_for(model).breaches(weights)]
    broken = {(fact.better, fact.relation, fact.worse) if isinstance(fact, Ordered) else None for fact in facts}
    if None in broken:
        return None
    return CheckedReward(_SEAL, model.without(each.line for each in model.comparisons if each[:3] in broken), weights)


def check_refutation(model: Model[Rule], certificate: Certificate, quickly: bool = False) -> CheckedRefutation | None:
    with phase("checking"):
        return CheckedRefutation(_SEAL, model, certificate) if refutes(model, certificate, quickly) else None


def check_machine(model: Model[Rule], machine: RewardMachine) -> CheckedMachine | None:
    """A machine has no unknowns to pin, and no margin."""
    is_plain = model.margin == ANY_LEAD and not model.pins
    with phase("checking"):
        return CheckedMachine(_SEAL, model, machine) if is_plain and checker_for(model).accepts(machine) else None
