"""This module finds a reward machine for a SOAP that no Markov reward of the class realizes."""

from contextlib import suppress

from rewardsmith.core.runtime.deadline import Deadline, TimeUp, within
from rewardsmith.proofs.checked import CheckedMachine, check_machine
from rewardsmith.reductions.machine import OutOfReach, check_buildable, impossibility, machine_for
from rewardsmith.search.loop.verdicts import Refuted, passed
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.soap.soap import SoapRule

_HINT_SECONDS = 1  # Seconds allowed for `memory_would_help`, since a hint is not worth a long search.


def find_machine(instance: Instance[SoapRule]) -> CheckedMachine | Refuted | Unknown:
    """Return a checked reward machine, a proof that none exists, or the reason why none could be built."""
    if (certificate := impossibility(instance.rule)) is not None:
        return Refuted(certificate)
    try:
        machine = machine_for(instance.rule)
    except OutOfReach as limit:
        return Unknown(f"no reward in the class realizes the task, and {limit}")
    return passed(check_machine(instance, machine), "a reward machine")


def memory_would_help(instance: Instance[SoapRule]) -> bool:
    """Return whether a brief test shows that a reward machine can be built for the task."""
    with suppress(TimeUp, OutOfReach), within(Deadline.after(_HINT_SECONDS)):
        check_buildable(instance.rule)
        return impossibility(instance.rule) is None
    return False
