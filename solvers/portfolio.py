"""The `portfolio` backend runs several others side by side.

Each runs in a forked process, since a solver may hold the interpreter's lock and a plug-in may not stop when asked. A
racer leads a process group of its own, so that whatever it starts ends with it.
"""

import os
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NoReturn

from rewardsmith.core.errors import InputError
from rewardsmith.core.parsing import listed
from rewardsmith.core.runtime.deadline import Deadline, TimeUp, within
from rewardsmith.core.runtime.stats import count
from rewardsmith.solvers.built_in import BUILT_IN, single
from rewardsmith.solvers.confirm import confirmed
from rewardsmith.solvers.system import Backend, Capability, Infeasible, Outcome, System, Unknown

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


@dataclass(frozen=True, init=False)
class Portfolio:
    """This backend races several `backends`, given as objects or names, and takes the first confirmed answer.

    By default it races all the built-in ones that are installed.
    """

    backends: tuple[Backend, ...]
    name: ClassVar[str] = "portfolio"
    _capabilities: ClassVar = (Capability.CONFIRMS,)

    def __init__(self, backends: Iterable[str | Backend] | None = None) -> None:
        usual = [name for name, entry in BUILT_IN.items() if not entry.missing]
        if not (given := usual if backends is None else listed(backends, "backends", "backends")):
            raise InputError("backends: a portfolio needs one at least")
        vars(self).update(backends=tuple(map(single, given)))

    def refuses(self, system: System) -> str | None:
        """Return a reason if the platform cannot fork or none of the backends takes the system, and otherwise None."""
        if not hasattr(os, "fork"):
            return "it needs a platform that can fork a process"
        return "none of its backends takes this" if all(each.refuses(system) for each in self.backends) else None

    def solve(self, system: System, deadline: Deadline) -> Outcome:
        """Return the first confirmed answer, or `Unknown`. All the backends are stopped before it returns."""
        with within(deadline), ExitStack() as racers:
            able = [backend for backend in self.backends if not backend.refuses(system)]
            lines = {racers.enter_context(_racer(backend, system)): backend.name for backend in able}
            return _first_answer(lines, deadline)


def _first_answer(lines: dict["Connection", str], deadline: Deadline) -> Outcome:
    from multiprocessing.connection import wait

    reasons = []
    while lines and not deadline.expired:
        ready: Sequence[object] = wait(list(lines), min(deadline.remaining, 1))
        for line in [line for line in lines if line in ready]:
            name = lines.pop(line)
            outcome: Outcome = Unknown("its process died")
            with suppress(EOFError):
                outcome = line.recv()
            if not isinstance(outcome, Unknown):
                count(f"won by {name}")
                return replace(outcome, by=outcome.by or name) if isinstance(outcome, Infeasible) else outcome
            reasons.append(f"{name}: {outcome.reason}")
    return Unknown(str(TimeUp()) if deadline.expired else "; ".join(reasons))


@contextmanager
def _racer(backend: Backend, system: System) -> Iterator["Connection"]:
    """Start the backend in a forked process and yield the pipe for its outcome. The process is killed on exit."""
    from multiprocessing import Pipe

    ours, theirs = Pipe()
    pid = None
    try:
        with warnings.catch_warnings():
            # Python warns of forking beside other threads. If one of them holds a lock, we lose only that racer.
            warnings.simplefilter("ignore", DeprecationWarning)
            held = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Ctrl-C waits until we have the pid.
            try:
                if not (pid := os.fork()):
                    _race(backend, system, theirs)
                with suppress(OSError):
                    os.setpgid(pid, pid)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, held)
        theirs.close()
        yield ours
    finally:
        if pid:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            with suppress(OSError):
                os.waitpid(pid, 0)
        ours.close()


def _race(backend: Backend, system: System, line: "Connection") -> NoReturn:
    """Solve the system in the forked process, send the outcome, and kill the process group.

    The work runs on a new thread, for which HiGHS makes a new pool, since the parent's does not survive the fork.
    """

    def work() -> None:
        try:
            outcome = confirmed(backend, system)
        except Exception as error:
            outcome = Unknown(f"it failed ({type(error).__name__}: {error})")
        line.send(outcome)

    try:
        os.setpgid(0, 0)
        parent = os.getppid()
        worker = threading.Thread(target=copy_context().run, args=[work], daemon=True)
        worker.start()
        while worker.is_alive() and os.getppid() == parent:
            worker.join(0.2)
    finally:
        with suppress(OSError):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)
