"""Files and commands that many tests share."""

import json
import subprocess
import sys
from pathlib import Path

import rewardsmith

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
SAVED = ROOT / "tests" / "saved"
EXAMPLES = ROOT / "examples"
EXPECTED = json.loads((CASES / "expected.json").read_text())
COMMAND = [sys.executable, "-m", "rewardsmith"]


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())


def problem(document):
    return rewardsmith.Problem.from_dict(case(document) if isinstance(document, str) else document)


def saved(result):
    """The result as it comes back from a file."""
    return json.loads(json.dumps(result.to_dict()))


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
