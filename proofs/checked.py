"""The checker's verdicts. A result with `proof: checked` is built from one, and only this module makes them."""

from dataclasses import InitVar, dataclass
from itertools import islice

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.stats import count, phase
from rewardsmith.proofs.certificates import Certificate, Ordered, ViolatedFact
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.rewards.label_machine import Machine
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.instance import ANY_LEAD, Instance
from rewardsmith.tasks.task import Rule

_SEAL = object()


@dataclass(frozen=True)
class Checked:
    """A claim that the checker has confirmed for `instance`, under that instance's conditions.

    `seal` proves that this module made it. It is not stored, so `dataclasses.replace` cannot copy it to another claim.
    """

    seal: InitVar[object]
    instance: Instance[Rule]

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
    machine: Machine


def examine(instance: Instance[Rule], weights: Weights, most: int | None = None) -> CheckedReward | list[ViolatedFact]:
    """Return a checked reward if the weights realize the task, or else up to `most` facts that they violate.

    The list is empty if the weights lie outside the class.
    """
    if not instance.admits(weights):
        return []
    count("checks")
    with phase("checking"):
        return list(islice(checker_for(instance).violated_facts(weights), most)) or CheckedReward(
            _SEAL, instance, weights
        )


def check_reward(instance: Instance[Rule], weights: Weights) -> CheckedReward | None:
    """Return a checked reward if the weights lie in the class and realize the task, or else None."""
    found = examine(instance, weights, most=1)
    return found if isinstance(found, CheckedReward) else None


def check_kept_lines(instance: Instance[Rule], weights: Weights) -> CheckedReward | None:
    """Return a checked reward for the order without exactly those lines that the weights violate.

    Return None if the weights lie outside the class, or violate a fact that is not a comparison.
    """
    if not instance.admits(weights):
        return None
    with phase("checking"):
        facts = [violated.fact for violated in checker_for(instance).violated_facts(weights)]
    broken = {(fact.better, fact.relation, fact.worse) if isinstance(fact, Ordered) else None for fact in facts}
    if None in broken:
        return None
    return CheckedReward(
        _SEAL, instance.without(each.line for each in instance.comparisons if each[:3] in broken), weights
    )


def check_refutation(
    instance: Instance[Rule], certificate: Certificate, quickly: bool = False
) -> CheckedRefutation | None:
    """Return a checked refutation if the certificate is valid, or else None. See `refutes` for `quickly`."""
    with phase("checking"):
        return CheckedRefutation(_SEAL, instance, certificate) if refutes(instance, certificate, quickly) else None


def check_machine(instance: Instance[Rule], machine: Machine) -> CheckedMachine | None:
    """Return a checked machine if it realizes the task, or else None.

    A machine has no unknowns to pin and no margin, so it fails any instance that asks for either.
    """
    is_plain = instance.margin == ANY_LEAD and not instance.pins
    with phase("checking"):
        return CheckedMachine(_SEAL, instance, machine) if is_plain and checker_for(instance).accepts(machine) else None
