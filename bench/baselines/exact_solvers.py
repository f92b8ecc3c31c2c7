"""Other exact solvers, on the very rows that a backend would get. Their time leaves out building those rows."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import rewardsmith
from rewardsmith import Deadline, System, Unknown


class Timing(NamedTuple):
    seconds: float
    verdict: str
    megabytes: float | None = None


class _Recorder:
    name = "recorder"

    def refuses(self, system: System) -> None:
        return None

    def solve(self, system: System, deadline: Deadline) -> Unknown:
        self.system = system
        return Unknown("only recorded")


def write_programs(problem: Mapping[str, Any], folder: Path) -> None:
    """All rows must be strict, with constant 0. They are solvable exactly when they are with 1 in place of 0."""
    rewardsmith.design(rewardsmith.Problem.from_dict(problem), recorder := _Recorder())
    rows = [row.terms for row in recorder.system.rows]
    width = len(recorder.system.domains)
    lp = ["Minimize", " cost: 0 x0", "Subject To"]
    smt = [f"(declare-const x{j} Real)" for j in range(width)]
    for i, terms in enumerate(rows):
        largest = max(map(abs, terms.values()))
        lp += [f" r{i}:", *(f"  {'-+'[c > 0]} {Fraction(abs(c), largest)} x{j}" for j, c in terms.items()), "  >= 1"]
        products = " ".join(f"(* {c if c > 0 else f'(- {-c})'} x{j})" for j, c in terms.items())
        smt.append(f"(assert (> (+ 0 {products}) 0))")
    bounds = (f" x{j} free" for j in sorted({0, *(j for terms in rows for j in terms)}))
    (folder / "rows.lp").write_text("\n".join([*lp, "Bounds", *bounds, "End", ""]))
    (folder / "rows.smt2").write_text("\n".join(["(set-logic QF_LRA)", *smt, "(check-sat)", ""]))


class _Peer(NamedTuple):
    command: list[str]
    yes: str
    no: str


_PEERS = {
    "SoPlex": _Peer(
        ["soplex", "--readmode=1", "--solvemode=2", "-f0", "-o0", "rows.lp"],
        r"solved \[optimal",
        r"solved \[infeasible",
    ),
    "QSopt_ex": _Peer(["esolver", "-L", "rows.lp"], r"Problem Solved Exactly", r"Problem Is Infeasible"),
    "Z3": _Peer(["z3", "rows.smt2"], r"(?m)^sat", r"(?m)^unsat"),
}


def installed() -> dict[str, Callable[[Path, float], Timing]]:
    paths = {
        name: shutil.which(peer.command[0]) or shutil.which(peer.command[0], path=Path(sys.executable).parent)
        for name, peer in _PEERS.items()
    }
    return {name: partial(_run, _PEERS[name], path) for name, path in paths.items() if path}


def _run(peer: _Peer, program: str, folder: Path, limit: float) -> Timing:
    began = time.perf_counter()
    megabytes = None
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([program, *peer.command[1:]], cwd=folder, stdout=log, stderr=log)
        try:
            while process.poll() is None and time.perf_counter() - began < limit:
                megabytes = peak_megabytes(process.pid) or megabytes
                time.sleep(0.005)
            seconds = time.perf_counter() - began
            finished = process.poll() is not None
        finally:
            process.kill()
            process.wait()
    said = (folder / "log").read_text(errors="replace")
    verdict = "realizable" if re.search(peer.yes, said) else "unrealizable" if re.search(peer.no, said) else "failed"
    return Timing(seconds, verdict if finished else "time limit", megabytes)


def peak_megabytes(process: int | str = "self") -> float | None:
    """The most memory that a process has held, where the system tells."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[1]) / 1024
    return None
