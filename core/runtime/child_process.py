"""A long native call runs in a child process, so that the deadline and Ctrl-C can end it."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.deadline import interruptible

T = TypeVar("T")

_PR_SET_PDEATHSIG = 1  # The Linux prctl option that sets the signal a process gets when its parent dies.


class Crashed(InternalError):
    """The child process died."""


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, computed in a child process.

    The function must be importable from its module, and must not raise.
    """
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    request = pickle.dumps((function, arguments))
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    reply, complaint = interruptible(lambda: child.communicate(request), child.kill)
    if child.returncode:
        fault = InternalError if child.returncode == 1 else Crashed  # Python exits with 1 on an exception.
        raise fault(f"a native library ended with status {child.returncode}: {complaint[-200:]!r}")
    answer: T = pickle.loads(reply)
    return answer


def _die_with(parent: int) -> None:
    """Ask Linux to kill this process when its parent ends. A watching thread would wait for the native call."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        sys.exit(1)


if __name__ == "__main__":
    _die_with(int(sys.argv[1]))
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Whatever a library prints goes to stderr, so that it cannot corrupt the reply.
        called, given = pickle.load(sys.stdin.buffer)
        pickle.dump(called(*given), replies)
