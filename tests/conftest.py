import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rewardsmith
from rewardsmith.core.tuning import tuned

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Many tests start the command, which would compile itself each time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests already use every core.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it, and some tests send it.

_QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=40, derandomize=True, **_QUIET)
settings.register_profile("thorough", max_examples=2000, **_QUIET)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

FERRY = """\
environment:
  discount: 0.9
  start: quay
  transitions:
    quay: {sail: strait, idle: quay}
    strait: {sail: {island: 0.8, quay: 0.2}, drift: strait}
    island: {}
task:
  type: soap
  policies: {cross: {quay: sail, strait: sail}}
reward: {of: next_state}
"""


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """So that the names of files in messages are short, and say nothing."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tune():
    """Change rows of the tuning table for the rest of the test."""
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(tuned(**changes))


@pytest.fixture
def program(empty_folder):
    """Run the command. Keywords go to `subprocess.run`; both streams are captured unless they say otherwise."""

    def run(*arguments, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        done = subprocess.run([sys.executable, "-m", "rewardsmith", *arguments], text=True, **streams | options)
        assert "Traceback" not in (done.stderr or "")
        return done

    return run


@pytest.fixture
def python(empty_folder):
    """Run code in a fresh interpreter, and give what it prints."""

    def run(code):
        done = subprocess.run([sys.executable, "-c", code], text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def or_refused():
    """A block that must either pass, or raise an InputError that holds one of the words."""

    @contextmanager
    def block(*words):
        try:
            yield
        except rewardsmith.InputError as error:
            assert any(word.casefold() in str(error).casefold() for word in words), f"{error!s} lacks {words}"

    return block


@pytest.fixture
def ferry(empty_folder):
    """A realizable SOAP, also saved as problem.yaml."""
    Path("problem.yaml").write_text(FERRY)
    return rewardsmith.load("problem.yaml")


@pytest.fixture
def alternate():
    """An equal SOAP that needs memory: knock in exactly one of two rooms."""
    rooms = {"hall": {"knock": "porch", "pass": "porch"}, "porch": {"knock": "hall", "pass": "hall"}}
    good = {"first": {"hall": "knock", "porch": "pass"}, "second": {"hall": "pass", "porch": "knock"}}
    return rewardsmith.Problem(rewardsmith.Environment(rooms, "hall", 0.5), rewardsmith.Soap(good))


@pytest.fixture
def steps(empty_folder):
    """A log as one table, with its preferences also saved as preferences.csv."""
    import pandas as pd

    Path("preferences.csv").write_text("better,worse\nsteady,rushed\nrushed,idle\n")
    rows = [("steady", 2, 1), ("steady", 3, 0), ("rushed", 4, 3), ("rushed", 2, 2), ("rushed", 0, 1), ("idle", 0, 1)]
    return pd.DataFrame(rows, columns=["trajectory", "gain", "wear"])


@pytest.fixture
def assert_fits():
    """Check weights against `steps`, whose totals are steady (5, 1), rushed (6, 6) and idle (0, 1)."""

    def check(result):
        assert result.status == "realizable"
        weights = result.reward.weights
        assert set(weights) == {"gain", "wear"}
        gain, wear = weights["gain"], weights["wear"]
        assert 5 * gain + wear > 6 * gain + 6 * wear > wear

    return check
