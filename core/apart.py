"""One long native call in a child process, which the deadline and Ctrl-C can end."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from rewardsmith.core.deadline import interruptible
from rewardsmith.core.errors import InternalError

T = TypeVar("T")


class Crashed(InternalError):
    """The child process died."""


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """The function is one that a module exports, and it raises nothing."""
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    request = pickle.dumps((function, arguments))
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    reply, complaint = interruptible(lambda: child.communicate(request), child.kill)
    if child.returncode:
        fault = InternalError if child.returncode == 1 else Crashed  # Python's own status after an exception.
        raise fault(f"a native library ended with status {child.returncode}: {complaint[-200:]!r}")
    answer: T = pickle.loads(reply)
    return answer


if __name__ == "__main__":
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Libraries print.
        called, given = pickle.load(sys.stdin.buffer)
        pickle.dump(called(*given), replies)
