"""A race gives the first answer that is confirmed, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import problem

import rewardsmith
from rewardsmith import Feasible, Infeasible, InputError, Portfolio, design


class Scripted:
    name = "scripted"

    def __init__(self, act):
        self.act = act

    def refuses(self, system):
        return None

    def solve(self, system, deadline):
        return self.act(system)


def sleeper(path):
    """It starts a process of its own, and never stops."""

    def act(_):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        path.write_text(f"{os.getpid()} {child.pid}")
        time.sleep(100)

    return Scripted(act)


def are_gone(path):
    def is_alive(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
        return state and not state.startswith("Z")

    for _ in range(100):
        if not any(map(is_alive, path.read_text().split())):
            return True
        time.sleep(0.05)
    return False


def once_there(path):
    while not (path.exists() and path.read_text()):
        time.sleep(0.01)


@pytest.mark.parametrize("case", ["triples-binary", "triples-continuous", "xor-policy-order"])
def test_by_name_it_agrees_with_auto(case):
    result = design(problem(case), "portfolio")
    assert (result.status, result.proof, result.backend) == (design(problem(case)).status, "checked", "portfolio")


def test_liars_and_crashes_do_not_win():
    bad = [
        lambda _: Infeasible(),
        lambda system: Feasible([0] * len(system.domains)),
        lambda _: 1 / 0,
        lambda _: os._exit(9),
    ]
    task = problem("triples-continuous")
    assert design(task, Portfolio([*map(Scripted, bad), "exact"])).stats["counters"]["won by exact"]
    reason = design(task, Portfolio(map(Scripted, bad))).reason
    assert all(words in reason for words in ("exact found one", "does not solve", "ZeroDivisionError", "died"))


def test_the_losers_are_stopped_after_an_answer(tmp_path):
    def patient(system):
        once_there(tmp_path / "pids")
        return rewardsmith.Exact().solve(system, rewardsmith.Deadline())

    result = design(problem("triples-continuous"), Portfolio([sleeper(tmp_path / "pids"), Scripted(patient)]))
    assert (result.status, are_gone(tmp_path / "pids")) == ("realizable", True)


@pytest.mark.whole
def test_all_are_stopped_at_the_time_limit(tmp_path):
    result = design(problem("triples-continuous"), Portfolio([sleeper(tmp_path / "pids")]), time_limit=2)
    assert (result.status, are_gone(tmp_path / "pids")) == ("unknown", True)


@pytest.mark.whole
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_all_are_stopped_when_the_caller_is(tmp_path, how):
    racers = f"[sleeper(Path({str(tmp_path)!r}, 'pids'))]"
    code = f"from test_portfolio import *; design(problem('triples-continuous'), Portfolio({racers}))"
    paths = os.pathsep.join(
        [str(Path(__file__).parent), str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    )
    caller = subprocess.Popen(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": paths}, stderr=subprocess.DEVNULL
    )
    once_there(tmp_path / "pids")
    caller.send_signal(how)
    caller.wait(timeout=60)  # Before the sleeper would wake by itself.
    assert are_gone(tmp_path / "pids")


def test_one_whose_backends_all_refuse_is_refused():
    with pytest.raises(InputError, match="none of its backends"):
        design(problem("triples-continuous"), Portfolio(["sat"]))


def test_a_backend_that_was_not_called_is_not_credited():
    result = design(problem("xor-equal"), Scripted(lambda _: 1 / 0))
    assert (result.status, result.backend) == ("unrealizable", "exact")
    assert any("scripted was not called" in note for note in result.notes)


def test_each_backend_says_what_it_takes_whether_it_proves_and_its_version():
    found = {info.name: info for info in rewardsmith.backends()}
    assert (found["mip"].takes, found["mip"].proves, found["tree"].proves) == (("real", "finite"), False, True)
    assert found["cpsat"].version.startswith("ortools 9")
    assert all(len(info) == 3 for info in found.values())


def test_stats_count_toward_neither_equality_nor_the_file():
    first, second = (design(problem("triples-binary"), "sat") for _ in range(2))
    assert all(first.stats["seconds"].values()) and first.stats["rows"] > first.stats["counters"]["solves"] > 0
    assert (first, first.to_dict()) == (second, second.to_dict())
    assert rewardsmith.Result.from_dict(first.to_dict(stats=True)).stats == first.stats


def test_the_callers_process_is_never_forked_and_keeps_no_child(monkeypatch):
    psutil = pytest.importorskip("psutil")
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("a process with threads was forked"))
    before = set(psutil.Process().children())
    assert design(problem("triples-binary"), Portfolio(["sat"])).proof == "checked"
    assert set(psutil.Process().children()) <= before


def test_a_backend_that_cannot_be_pickled_still_races():
    lock = threading.Lock()
    backend = Scripted(lambda system: lock and rewardsmith.Exact().solve(system, rewardsmith.Deadline()))
    assert design(problem("triples-continuous"), Portfolio([backend])).stats["counters"]["won by scripted"]
