"""Backends race in processes of their own, since a solver may hold the interpreter's lock or not stop when asked.

Forking is unsafe in a process that has threads, as a notebook or a server does. So the caller starts a fresh *starter*
process, which never has a second thread, and that forks the racers. Each leads a process group, so that whatever it
starts ends with it. The starter ends them all once its line to the caller closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.machinery import PathFinder
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection, wait
from typing import NoReturn

import cloudpickle

from rewardsmith.core.runtime.deadline import Deadline, within
from rewardsmith.core.tuning import tuned, tuning
from rewardsmith.solvers.confirm import confirmed
from rewardsmith.solvers.system import Backend, Outcome, System, Unknown

Finish = tuple[int, Outcome]  # A racer's position, and what it found.
_STOP = None  # The caller sends this to end a race, and the starter sends it back once all the racers are gone.
_PACKING = threading.Lock()  # Cloudpickle's list of modules to send whole is global.


def packed(backend: Backend) -> bytes | None:
    """Return the backend as bytes for another process, or None if it holds something that cannot be sent."""
    module = sys.modules.get(type(backend).__module__)
    top = type(backend).__module__.partition(".")[0]
    is_sent_whole = module is not None and top not in ("rewardsmith", "__main__") and not PathFinder.find_spec(top)
    with _PACKING, ExitStack() as afterwards, suppress(Exception):
        if is_sent_whole:  # The other process could not import it.
            cloudpickle.register_pickle_by_value(module)
            afterwards.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(backend))
    return None


def attempt(backend: Backend | bytes, system: System) -> Outcome:
    """Return the backend's confirmed outcome, or `Unknown` if it fails."""
    try:
        return confirmed(pickle.loads(backend) if isinstance(backend, bytes) else backend, system)
    except Exception as error:
        return Unknown(f"it failed ({type(error).__name__}: {error})")


@contextmanager
def starter() -> Iterator[Connection]:
    """Start the starter, and yield the line to it. On leaving, wait until it has ended, and its racers with it."""
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path or os.getcwd() for path in sys.path)}
    options = {"stdin": subprocess.DEVNULL, "pass_fds": [theirs.fileno()], "start_new_session": True}
    with subprocess.Popen(command, env=environment, **options), ours:  # type: ignore[call-overload]
        theirs.close()
        yield ours


@contextmanager
def race(line: Connection, backends: Sequence[bytes], system: System, deadline: Deadline) -> Iterator[None]:
    """Have the starter race the backends during the block. It sends a `Finish` on the line as each is done."""
    line.send((backends, system, deadline, vars(tuning())))
    try:
        yield
    finally:
        with suppress(EOFError, OSError):
            line.send(_STOP)
            while line.recv() is not _STOP:
                pass


def _serve(caller: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            backends, system, deadline, settings = caller.recv()
            with within(deadline), tuned(**settings), ExitStack() as racers:
                lines = {racers.enter_context(_racer(each, system, caller)): at for at, each in enumerate(backends)}
                while caller not in (ready := wait([caller, *lines])):
                    for line in [line for line in lines if line in ready]:
                        caller.send((lines.pop(line), _outcome(line)))
                caller.recv()
            caller.send(_STOP)


def _outcome(line: Connection) -> Outcome:
    try:
        outcome: Outcome = line.recv()
    except EOFError:
        return Unknown("its process died")
    return outcome


@contextmanager
def _racer(backend: bytes, system: System, caller: Connection) -> Iterator[Connection]:
    """Run the backend in a child of the starter, and yield the line for its outcome. Its group is killed on leaving."""
    ours, theirs = Pipe()

    def run() -> NoReturn:
        os.setpgid(0, 0)
        caller.close()
        theirs.send(attempt(backend, system))
        os._exit(0)

    process = get_context("fork").Process(target=run)
    process.start()
    assert process.pid is not None
    with suppress(OSError):
        os.setpgid(process.pid, process.pid)
    theirs.close()
    try:
        yield ours
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
        ours.close()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
