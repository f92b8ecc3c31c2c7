"""Broken streams, damaged journals, and living beside other libraries."""

import bz2
import lzma
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import gymnasium
import pytest
from support import EXAMPLES, SAVED

from rewardsmith import (
    CpSat,
    Environment,
    Exact,
    InputError,
    Mip,
    Problem,
    Reward,
    RewardClass,
    Sat,
    design,
    design_many,
    load,
    plot,
    to_numpy,
)
from rewardsmith.gym import DesignedReward, TabularEnv

pytestmark = pytest.mark.usefixtures("empty_folder")
needs_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")

# Streams


@needs_full
@pytest.mark.parametrize("line", ["design problem.yaml", "design problem.yaml --json", "schema"])
def test_a_full_standard_output_is_exit_2(program, ferry, line):
    with open("/dev/full", "w") as full:
        assert program(*line.split(), stdout=full).returncode == 2


def test_a_closed_standard_output_is_exit_2(program, ferry):
    assert program("design", "problem.yaml", preexec_fn=lambda: os.close(1)).returncode == 2


@needs_full
def test_a_full_standard_error_does_not_turn_yes_into_no(program, ferry):
    with open("/dev/full", "w") as full:
        assert program("design", "problem.yaml", stderr=full).returncode in (0, 2)


# Journals


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments, **options):
        self.submitted += 1
        return super().submit(*arguments, **options)


def run_batch(problems):
    """The statuses, and how many problems were worked on."""
    with Counting(1) as executor:
        results = design_many(problems, executor=executor, journal="done.jsonl")
    return [result.status for result in results], executor.submitted


def test_a_journal_that_cannot_grow_is_refused_by_name(python, ferry):
    code = """
import resource, rewardsmith
from concurrent.futures import ThreadPoolExecutor
resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))  # As on a full disk.
try:
    rewardsmith.design_many(["problem.yaml"], executor=ThreadPoolExecutor(1), journal="done.jsonl")
except rewardsmith.InputError as error:
    print(error)
"""
    assert "done.jsonl" in python(code)


@pytest.mark.parametrize("kept", [0, 4], ids=["only NULs", "a few bytes and NULs"])
def test_a_journal_that_ends_in_nul_bytes_keeps_what_was_finished(ferry, alternate, kept):
    run_batch([ferry, alternate])
    *whole, last = (journal := Path("done.jsonl")).read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(whole) + last[:kept].ljust(len(last), b"\0"))
    assert run_batch([ferry, alternate]) == (["realizable", "unrealizable"], 1)
    assert run_batch([ferry, alternate]) == (["realizable", "unrealizable"], 0)


def test_a_file_that_is_no_journal_is_still_left_alone(ferry):  # Guards against cutting whatever does not parse.
    Path("done.jsonl").write_text("shopping list")
    with pytest.raises(InputError, match="done.jsonl"):
        run_batch([ferry])
    assert Path("done.jsonl").read_text() == "shopping list"


# Compressed formulas


@pytest.mark.parametrize(("suffix", "packer"), [("xz", lzma), ("bz2", bz2)], ids=["xz", "bz2"])
def test_reduce_reads_a_compressed_formula(program, suffix, packer):
    Path("f.cnf").write_bytes(formula := b"p cnf 3 2\n1 -2 3 0\n-1 2 0\n")
    Path(f"f.cnf.{suffix}").write_bytes(packer.compress(formula))
    done = program("reduce", f"f.cnf.{suffix}")
    assert done.returncode == 0, done.stderr
    assert done.stdout == program("reduce", "f.cnf").stdout


# HiGHS keeps one pool of threads for the whole process. The default size is never more than the number of cores.

DESIGN = """
import rewardsmith
print(rewardsmith.design(rewardsmith.load("problem.yaml"), objective="margin").status)
"""
OWN_SOLVE = """
import os, highspy
own = highspy.Highs()
own.setOptionValue("output_flag", False)
own.setOptionValue("threads", os.cpu_count() + 1)
own.addVar(0, 1)
own.changeColCost(0, -1)
own.run()
print(own.getModelStatus().name)
"""


def test_a_later_highs_solve_may_choose_its_own_threads(python, ferry):
    assert python(DESIGN + OWN_SOLVE).split() == ["realizable", "kOptimal"]


def test_an_earlier_highs_solve_still_does_no_harm(python, ferry):  # Guards against insisting on a thread count.
    assert python(OWN_SOLVE + DESIGN + OWN_SOLVE).split() == ["kOptimal", "realizable", "kOptimal"]


# Gymnasium's conventions


def test_a_designed_reward_carries_on_after_an_automatic_reset():
    corridor = TabularEnv(Environment({"a": {"go": "b"}, "b": {"go": "end"}, "end": {}}, "a", 0.9))
    env = DesignedReward(gymnasium.wrappers.Autoreset(corridor), Reward("next_state", {"a": 7, "b": 1, "end": 2}))
    env.reset(seed=0)
    episode, restart = [(1, 1, False), (2, 2, True)], [(0, 0, False)]  # The step that only resets pays nothing.
    assert [env.step(0)[:3] for _ in range(5)] == episode + restart + episode


def test_a_tabular_env_takes_a_render_mode_of_none(ferry):
    assert TabularEnv(ferry.environments[0], render_mode=None).reset(seed=0)[0] == 0


# Bad arguments


def test_a_seed_that_is_too_large_is_refused_by_name(ferry):
    binary = Problem(ferry.environments, ferry.task, RewardClass("next_state", values=[0, 1]))
    with pytest.raises(InputError, match="seed"):
        design(binary, CpSat(seed=2**40))


def test_to_numpy_gives_integers_or_names_the_dtype(ferry, or_refused):
    with or_refused("dtype"):
        assert to_numpy(ferry, Reward("next_state", {"island": 3}), dtype=int).tolist() == [0, 0, 3]


def test_to_numpy_refuses_a_fraction_as_an_integer(ferry):
    with pytest.raises(InputError, match="dtype"):
        to_numpy(ferry, Reward("next_state", {"island": "1/2"}), dtype=int)


@pytest.mark.parametrize(
    ("backend", "option", "value"),
    [
        (CpSat, "seed", "a"),
        (CpSat, "threads", -1),
        (Sat, "conflicts", 1.5),
        (Mip, "solver", "cbc"),
        (Exact, "guidance", "no"),
    ],
)
def test_a_bad_option_of_a_backend_is_refused_by_name(backend, option, value):
    with pytest.raises(InputError, match=option):
        backend(**{option: value})


def test_a_device_is_no_journal(ferry):
    with pytest.raises(InputError, match="regular file"):
        design_many([ferry], journal=os.devnull)


class Plain:
    name = "plain"

    def __init__(self):
        self.helper = threading.Lock()

    def refuses(self, system):
        return None

    def solve(self, system, deadline):
        return Exact().solve(system, deadline)


def test_a_journal_knows_a_backend_whose_repr_has_an_address(ferry):
    backends = [Plain(), Plain()]
    with Counting(1) as executor:
        for backend in backends:
            design_many([ferry], backend, executor=executor, journal="done.jsonl")
    assert executor.submitted == 1


def test_a_journal_of_the_first_release_is_honoured():
    shutil.copy(SAVED / "journal.jsonl", "done.jsonl")
    files = [EXAMPLES / "commute.yaml", EXAMPLES / "frozen-lake.yaml"]
    with Counting(1) as executor:
        design_many(files, executor=executor, journal="done.jsonl")
        design_many(
            files[:1],
            Exact(),
            objective="sparse",
            margin=Fraction(1, 2),
            executor=executor,
            journal="done.jsonl",
            prove=True,
        )
    assert executor.submitted == 0


def test_a_picture_shows_in_a_notebook_that_has_no_pyplot(ferry):
    assert plot(ferry, design(ferry))._repr_png_().startswith(b"\x89PNG")


def test_yaml_is_read_without_the_c_loader(ferry, monkeypatch):
    monkeypatch.delattr("yaml.CSafeLoader")
    assert load("problem.yaml") == ferry


def test_a_richer_markov_class_is_named_in_place_of_memory(ferry):
    advice = str(design(Problem(ferry.environments, ferry.task, RewardClass("next_state", {"none": 0}))))
    assert "`of: next_state` and no features can do it" in advice
    assert "memory" not in advice
