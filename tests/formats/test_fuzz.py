"""A short run of the fuzzer, in a process of its own because of its cap on memory."""

import os
import subprocess
import sys

from support import ROOT


def test_damaged_formulas_machines_and_dimacs_give_a_result_or_an_input_error():
    command = [sys.executable, ROOT / "tests" / "fuzz.py", "300"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
