"""Threads, full disks, closed streams, and processes that could be left behind."""

import gc
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support import COMMAND

import rewardsmith
from rewardsmith import Environment, Goal, Problem, Soap


def test_audits_in_two_threads_leave_the_garbage_collector_on():
    problem = Problem(Environment({"s": {"a": "e", "b": "s"}, "e": {}}, "s", 0.9), Goal(["e"]))
    first_inside, second_inside, first_done = (threading.Event() for _ in range(3))

    def audited(after, mine, awaited):
        def pause(_, event, function):
            if event == "c_return" and function is after:
                mine.set()
                awaited.wait(0.5)

        sys.setprofile(pause)
        try:
            rewardsmith.audit(problem, {"of": "next_state", "table": {"e": 1}})
        finally:
            sys.setprofile(None)

    try:
        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(audited, gc.disable, first_inside, second_inside)
            first_inside.wait(3)
            second = pool.submit(audited, gc.isenabled, second_inside, first_done)
            first.result()
            first_done.set()
            second.result()
        assert gc.isenabled()
    finally:
        gc.enable()


@pytest.mark.parametrize("arguments", [["export", "--to", "smt2"], ["design", "--json"]], ids=["export", "json"])
def test_output_cut_short_by_a_full_disk_is_no_success_when_unbuffered(tmp_path, arguments):
    resource = pytest.importorskip("resource")
    chain = {f"s{i}": {"on": f"s{i + 1}", "stay": f"s{i}"} for i in range(60)} | {"s60": {}}
    problem = Problem(Environment(chain, "s0", 0.9), Soap(allowed={f"s{i}": ["on"] for i in range(60)}))
    (path := tmp_path / "problem.json").write_text(json.dumps(problem.to_dict()))
    with open(tmp_path / "out", "wb") as out:
        done = subprocess.run(
            [*COMMAND, *arguments, str(path)],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
        )
    assert (tmp_path / "out").stat().st_size == 1024
    assert done.returncode == 2


@pytest.mark.whole
def test_storm_does_not_outlive_a_terminated_command(tmp_path):
    pytest.importorskip("stormpy")
    import psutil

    (tmp_path / "big.nm").write_text(
        "mdp\nmodule m x:[0..990]; y:[0..990];\n"
        "[r] x<990 -> 0.5:(x'=x+1)+0.5:true;\n[u] y<990 -> 0.5:(y'=y+1)+0.5:true;\nendmodule\n"
        'label "goal" = x=990&y=990;\n'
    )
    (tmp_path / "p.yaml").write_text("environment: {prism: big.nm, discount: 0.99}\ntask: {type: goal, reach: goal}\n")
    parent = psutil.Popen([*COMMAND, "design", "p.yaml"], cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    children, busiest, deadline = [], 0, time.monotonic() + 60
    while busiest < 0.5 and parent.poll() is None and time.monotonic() < deadline:
        time.sleep(0.05)
        with suppress(psutil.NoSuchProcess):
            children = parent.children(recursive=True)
            busiest = max((sum(child.cpu_times()[:2]) for child in children), default=0)
    assert parent.poll() is None, "the command ended before it could be terminated"
    parent.terminate()
    parent.wait()
    _, alive = psutil.wait_procs(children, timeout=3)
    running = []
    for child in alive:
        with suppress(psutil.NoSuchProcess):
            if child.status() != psutil.STATUS_ZOMBIE:
                running.append(child)
                child.kill()
    assert not running
    assert {each.name for each in tmp_path.iterdir()} == {"big.nm", "p.yaml"}


def test_a_closed_standard_input_is_bad_input():
    done = subprocess.run([*COMMAND, "design", "-"], capture_output=True, preexec_fn=lambda: os.close(0))
    assert done.returncode == 2, done.stderr


@pytest.mark.whole
def test_too_many_initial_prism_states_are_refused_by_the_limit(tmp_path):
    pytest.importorskip("stormpy")
    resource = pytest.importorskip("resource")
    (tmp_path / "m.nm").write_text(
        "mdp\nmodule m x:[0..60000]; y:[0..60000]; [a] x<0 -> true; endmodule\ninit true endinit\n"
    )
    (tmp_path / "p.yaml").write_text("environment: {prism: m.nm, discount: 0.9}\ntask: {type: goal, reach: []}\n")
    done = subprocess.run(
        [*COMMAND, "design", "p.yaml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30 * 3 // 2,) * 2),
    )
    assert "limit of 1,000,000 states" in done.stderr, done.stderr
