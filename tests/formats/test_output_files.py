"""No command loses a file."""

import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, EXAMPLES, run

from rewardsmith import _cli

HEADER = "next_state,reward,numerator,denominator"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("commute.yaml", "xor.yaml", "procrastinator.yaml", "steps.csv", "preferences.csv"):
        shutil.copy(EXAMPLES / name, name)
    shutil.copy("commute.yaml", "commute.svg")
    Path("reward.yaml").write_text("{of: next_state, table: {work: 1}}")
    Path("potential.yaml").write_text("{road: 1}")
    Path("folder").mkdir()
    Path("soft").symlink_to("commute.yaml")
    os.link("commute.yaml", "hard")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        *(f"design commute.yaml -o {name}" for name in ("./commute.yaml", "folder/../commute.yaml", "soft", "hard")),
        "design commute.yaml -o missing/../commute.yaml",
        "design soft --csv commute.yaml",
        "design commute.svg --plot commute.svg",
        "design xor.yaml --memory --dot xor.yaml",
        "design commute.yaml -o new --csv ./new",
        "design commute.yaml -o - --csv -",
        "design commute.yaml --json --csv -",
        "repair commute.yaml reward.yaml -o reward.yaml",
        "audit commute.yaml reward.yaml -o commute.yaml",
        "convert commute.yaml reward.yaml --shape potential.yaml -o potential.yaml",
        "fit steps.csv preferences.csv -o preferences.csv",
        "aggregate procrastinator.yaml -o procrastinator.yaml",
    ],
)
def test_an_output_replaces_neither_an_input_nor_another_output(line, capsys):
    before = contents()
    assert _cli.run(line.split()) == 2
    assert line.split()[-1] in capsys.readouterr().err
    assert contents() == before


def test_a_file_on_standard_input_is_an_input():
    before = contents()
    with open("commute.yaml") as stream:
        assert run("design", "-", "-o", "commute.yaml", stdin=stream).returncode == 2
    assert contents() == before


@pytest.mark.parametrize(("option", "mode"), [("-o", 0o600), ("--csv", 0o664), ("--plot", 0o444)])
def test_a_replaced_file_keeps_its_mode_and_its_links(option, mode):
    Path("old.svg").write_text("old")
    Path("old.svg").chmod(mode)
    Path("link.svg").symlink_to("old.svg")
    assert _cli.run(["design", "commute.yaml", option, "link.svg"]) == 0
    assert Path("old.svg").read_text() != "old"
    assert stat.S_IMODE(Path("old.svg").stat().st_mode) == mode
    assert Path("link.svg").is_symlink()


@pytest.mark.parametrize(
    "ending", ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "log >> log", "- >> log"]
)
def test_a_stream_is_added_to(ending):
    Path("log").write_text("earlier\n")
    subprocess.run(["bash", "-c", f'"$@" design commute.yaml --csv {ending}', "-", *COMMAND], check=True)
    lines = Path("log").read_text().splitlines()
    assert lines[0] == "earlier"
    assert HEADER in lines


def test_an_export_to_a_dash_has_standard_output_to_itself():
    done = run("design", "commute.yaml", "--csv", "-", "-o", "result.json")
    assert done.stdout.splitlines() == [HEADER, "home,-1.0,-1,1", "road,-1.0,-1,1", "work,1.0,1,1"]
    assert "Realizable" in done.stderr
    assert json.loads(Path("result.json").read_text())["status"] == "realizable"
    assert run("design", "xor.yaml", "--memory", "--dot", "-").stdout.startswith("digraph")
    assert not Path("-").exists()
