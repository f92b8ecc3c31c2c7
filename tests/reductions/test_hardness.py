import gzip
import json
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, run

import rewardsmith
from rewardsmith import Formula, InputError, audit, design, load_cnf
from rewardsmith.formats.dimacs import parse_cnf
from rewardsmith.testing import formulas

CLEAN = Formula([[1, -2], [2, 3], [-1]], 3)


def assignments(formula):
    return [dict(enumerate(bits, 1)) for bits in product([False, True], repeat=formula.variables)]


def satisfies(assignment, formula):
    return all(any(assignment[abs(literal)] == (literal > 0) for literal in clause) for clause in formula.clauses)


@given(formulas(), st.sampled_from(["sat", "cpsat", "mip"]))
def test_a_formula_is_satisfiable_exactly_when_its_task_is_realizable(formula, backend):
    task = rewardsmith.reduce(formula)
    result = design(task.problem, backend)
    assert result.status == (
        "realizable" if any(satisfies(a, formula) for a in assignments(formula)) else "unrealizable"
    )
    assert result.reward is None or satisfies(task.assignment(result), formula)


@given(formulas(), st.data())
def test_an_assignments_reward_realizes_the_task_exactly_when_it_satisfies_the_formula(formula, data):
    task = rewardsmith.reduce(formula)
    assignment = data.draw(st.sampled_from(assignments(formula)))
    assert audit(task.problem, task.reward(assignment)).realizes == satisfies(assignment, formula)
    assert not satisfies(assignment, formula) or task.assignment(task.reward(assignment)) == assignment


@given(formulas())
def test_every_clause_becomes_monotone_with_three_variables(formula):
    for clause in rewardsmith.reduce(formula).monotone.clauses:
        assert len(set(clause)) == 3
        assert min(clause) > 0 or max(clause) < 0


@pytest.mark.parametrize(
    "content",
    [
        b"p cnf 3 3\n1 -2 0\n2 3 0\n-1 0\n%\n0\n\n",
        b"c hello\r\np  cnf  3  3 \r\n1\r\n-2 0 2 3 0 -1\r\nc caf\xe9\r\n0",
        b"\xef\xbb\xbfP CNF 3 3\r 1 -2 0 c first\r2\t+3 0\r-1 0\r",
        gzip.compress(b"p cnf 3 3\n1 -2 0\n2 3 0\n-1 0\n", mtime=0),
    ],
)
def test_files_are_read_as_they_are_found(content, tmp_path):
    (tmp_path / "f").write_bytes(content)
    assert load_cnf(tmp_path / "f") == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"p cnf 3 3\n1 -2 0\n2 3", "line 3: the last clause does not end with 0"),
        (b"p cnf 3 3\n1 -2 0\n", "line 2: only 1 of 3 clauses"),
        (b"p cnf 3 1\n1 0\n2 0\n", "line 3: more clauses"),
        (b"p cnf 3 1\n4 0\n", "line 2: variable 4"),
        (b"p cnf 99999999999 1\n1 0\n", "the limit is"),
        (b"1 2 0\n", "expected the header"),
        (gzip.compress(b"p cnf 3 1\n1 0\n", mtime=0)[:-6], "cut short"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(content, message, tmp_path):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_cnf(tmp_path / "f")


@given(st.text("0123 -\n\rc%p\t\x00é").map("p cnf 3 2\n".__add__) | st.text())
def test_any_text_gives_a_formula_or_an_input_error(content):
    with suppress(InputError):
        assert isinstance(Formula(*parse_cnf(content, "f")), Formula)


def test_the_commands_pipe_from_a_formula_to_its_assignment():
    path = EXAMPLES / "formula.cnf"
    result = run("design", "-", "--json", input=run("reduce", path).stdout).stdout
    assert json.loads(run("reduce", path, "--assignment", "-", "--json", input=result).stdout)["assignment"] == {
        "1": False,
        "2": True,
        "3": False,
    }
