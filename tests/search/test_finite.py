"""Finite values at sizes beyond brute force, and what becomes of a "no" that is not proved."""

import json
import random

import pytest
from corpus import shop
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from support import CASES, problem, run, saved, with_floats

import rewardsmith
from rewardsmith import Formula, Infeasible, InputError, Sat, design, repair, verify
from rewardsmith.bench import survey
from rewardsmith.bench.instances import workloads
from rewardsmith.core import limits
from rewardsmith.core.runtime.deadline import TimeUp
from rewardsmith.testing import problems

WHOLE = list(range(-10, 11))


def among(document, values):
    return problem(document | {"reward": document["reward"] | {"values": values}})


def unsatisfiable(variables):
    rng = random.Random(0)
    clauses = [[v * rng.choice((1, -1)) for v in rng.sample(range(1, variables + 1), 3)] for _ in range(6 * variables)]
    return rewardsmith.reduce(Formula(clauses)).problem


@pytest.mark.parametrize("backend", ["auto", "cpsat", "mip", "tree"])
def test_each_backend_finds_whole_rewards_for_an_order_and_for_a_lake(backend):
    lake, _, _ = survey.posed("lake 8", survey.Job("design", "allowed", "ints states"), seed=0)
    for given_problem in (among(workloads.order(60, 40), WHOLE), problem(lake)):
        result = design(given_problem, backend)
        assert (result.status, result.backend) == ("realizable", backend.replace("auto", "tree"))
        assert verify(given_problem, saved(result))


@pytest.mark.parametrize("make", [lambda: among(workloads.order(24, 30), [0, 1]), lambda: unsatisfiable(30)])
def test_a_no_by_branching_or_from_a_trace_verifies_and_falls_with_any_step(make):
    given_problem = make()
    result = saved(design(given_problem))
    certificate = result["certificate"]
    clauses = certificate["clauses"]
    assert (result["proof"], certificate["kind"], len(clauses) > 20) == ("checked", "clauses", True)
    assert verify(given_problem, result)
    for at in (0, len(clauses) // 2, len(clauses) - 1):
        gutted = clauses[at] | {"by" if "by" in clauses[at] else "weights": ""}
        forged = certificate | {"clauses": [*clauses[:at], gutted, *clauses[at + 1 :]]}
        assert not verify(given_problem, result | {"certificate": forged})


def test_the_plain_checker_follows_a_trace():
    given_problem = unsatisfiable(6)
    assert verify(given_problem, design(given_problem), plain=True)


def test_a_no_rests_on_the_solver_only_when_asked_or_past_a_limit(monkeypatch):
    def late(*_):
        raise TimeUp

    def why(result):
        assert (result.status, result.proof, result.certificate) == ("unrealizable", "solver", None)
        assert result.conflict
        return result.notes[-1]

    triples = problem("triples-binary")
    assert why(design(triples, prove=False)) == why(design(triples, "tree", prove=False)) == "no proof was asked for"
    done = run("design", CASES / "triples-binary.json", "--no-proof", "--json")
    assert (done.returncode, json.loads(done.stdout)["proof"]) == (1, "solver")
    monkeypatch.setattr(limits, "CERTIFICATE_NUMBERS", 10)
    assert "would pass the limit" in why(design(triples))
    monkeypatch.setattr("rewardsmith.search.finite.certify._proof", late)
    assert "time limit" in why(design(triples))


@pytest.mark.parametrize("values", [[0, 1, 2], WHOLE])
def test_a_wrong_no_from_an_engine_never_becomes_a_verdict(values, monkeypatch):
    monkeypatch.setattr(Sat, "solve", lambda *_: Infeasible())
    result = design(shop("tea > jam > oats", values=values), "sat")
    assert result.status == "realizable"
    assert "sat claimed that there is no reward" in result.notes[-1]


@given(problems(finite=True).filter(lambda each: each._space.size <= 6), st.sampled_from(["auto", "cpsat", "tree"]))
def test_the_best_among_values_is_what_enumeration_finds_on_the_paths_of_large_problems(given_problem, backend):
    oracle = Oracle(given_problem.to_dict())
    if given_problem._instance.rule.margin_kinds[0] != "value" or not oracle.realizable():
        return
    with with_floats():
        widest = design(given_problem, backend, objective="margin")
        sparse = design(given_problem, backend, objective="sparse", margin="1/2")
    assert widest.objective_value in (None, oracle.widest_margin())
    assert sparse.objective_value == oracle.least_distance([0] * len(oracle.basis), sparse.margin, "l1")
    assert all(verify(given_problem, saved(each), plain=plain) for each in (widest, sparse) for plain in (False, True))


@pytest.mark.parametrize("objective", ["sparse", "margin", "repair"])
def test_with_a_tolerance_or_no_time_the_best_so_far_comes_with_a_bound(objective, monkeypatch):
    def late(*_):
        raise TimeUp

    monkeypatch.setattr("rewardsmith.search.optimize.bisection.search_values", late)
    order = among(workloads.order(30, 12), WHOLE)
    found = repair(order, {"of": "state", "table": {}}) if objective == "repair" else design(order, objective=objective)
    assert (found.status, found.optimal, found.certificate["kind"]) == ("realizable", False, "weighting")
    assert 0 < found.objective_value < found.bound if objective == "margin" else 0 < found.bound < found.objective_value
    assert verify(order, saved(found))


@pytest.mark.parametrize("job", [{"objective": "margin"}, {"drop_conflicts": True}])
def test_a_backend_that_gives_up_on_a_better_answer_has_its_reason_noted(job, monkeypatch):
    for asker in ("optimize.bisection.search_values", "optimize.drop_lines.decide"):
        monkeypatch.setattr(f"rewardsmith.search.{asker}", lambda *_: rewardsmith.Unknown("it is tired"))
    lines = ["tea > jam", "jam > oats", *(["oats > tea"] if "drop_conflicts" in job else [])]
    found = design(shop(*lines, values=WHOLE), "sat", **job)
    assert (found.status, found.optimal) == ("realizable", False)
    assert any(note.endswith("stopped early: it is tired") for note in found.notes)


def test_tree_takes_no_real_rewards():
    with pytest.raises(InputError, match="backend tree: it needs a finite set of values"):
        design(problem("xor-equal"), "tree")


def test_a_small_finite_no_with_a_tie_comes_back_without_a_time_limit(monkeypatch):
    monkeypatch.setattr("rewardsmith.core.limits.PROOF_WORK", 10**7)
    result = rewardsmith.design(rewardsmith.Problem.from_dict(workloads.binary_tie()))
    assert (result.status, result.backend, result.proof) == ("unrealizable", "sat", "solver")
    assert any("budget" in note for note in result.notes)
