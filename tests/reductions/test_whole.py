"""An exported system has a point exactly when the task is realizable, as other programs read it."""

import warnings
from fractions import Fraction

import pytest
from corpus import posed, shop
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, problem, run

from rewardsmith import Deadline, Exact, Feasible, InputError, Sat, design, to_system, verify
from rewardsmith.bench.instances import workloads
from rewardsmith.testing import problems

any_problem = st.tuples(st.booleans(), st.booleans()).flatmap(lambda flags: problems(finite=flags[0], loops=flags[1]))
NARROW = [
    "xor-equal",
    "xor-policy-order",
    "triples-binary",
    "triples-continuous",
    "two-worlds-first",
    "unreached-literal",
]


@given(any_problem)
def test_the_system_has_a_point_exactly_when_the_task_is_realizable(task):
    z3 = pytest.importorskip("z3")
    whole = to_system(task)
    outcome = (Sat() if whole.system.finite else Exact()).solve(whole.system, Deadline())
    assert whole.system.finite or whole.system.continuous
    assert isinstance(outcome, Feasible) == (design(task).status == "realizable")
    solver = z3.Solver()
    solver.from_string(whole.export("smt2"))
    assert (solver.check() == z3.sat) == isinstance(outcome, Feasible)
    if isinstance(outcome, Feasible):
        model = [solver.model().eval(z3.Real(f"x{j}"), True).as_fraction() for j in range(len(whole.variables))]
        for point in (outcome.point, model):
            assert verify(task, {"status": "realizable", "reward": whole.reward(point).to_dict()}, plain=True)


@given(problems(finite=True))
def test_pysat_reads_the_cnf_and_the_comments_give_the_reward(task):
    from pysat.formula import CNF
    from pysat.solvers import Cadical195

    whole = to_system(task)
    formula = CNF(from_string=whole.export("cnf"))
    with Cadical195(bootstrap_with=formula.clauses) as solver:
        assert solver.solve() == (design(task).status == "realizable")
        true = set(solver.get_model() or ())
    point = []
    for line in formula.comments[1 : 1 + len(whole.variables)] if true else ():
        least, *steps = line.rpartition(" = ")[2].split(" + ")
        point.append(
            Fraction(least) + sum(Fraction(step) for step, v in (s.split(" * x") for s in steps) if int(v) in true)
        )
    assert not true or whole.system.admits(point)


def by_highs(path):
    import highspy

    engine = highspy.Highs()
    engine.setOptionValue("output_flag", False)
    assert engine.readModel(str(path)) != highspy.HighsStatus.kError
    engine.run()
    return engine.getModelStatus() == highspy.HighsModelStatus.kOptimal


def by_scip(path):
    engine = pytest.importorskip("pyscipopt").Model()
    engine.hideOutput()
    engine.readProblem(str(path))
    engine.optimize()
    return engine.getStatus() == "optimal"


SHOPS = [
    shop("tea > jam > oats", **reward)
    for reward in (
        {"values": [0, 1]},
        {"values": [-1, "1/2", 4]},
        {"values": list(range(-5, 6))},
        {"bounds": ["1/2", 1]},
        {"bounds": [1, 1]},
    )
]


@pytest.mark.parametrize("task", [*map(problem, NARROW), *SHOPS, shop("tea = jam", "oats >= oats", values=[3])])
def test_highs_reads_the_lp_and_scip_the_opb(task, tmp_path):
    whole = to_system(task)
    for to, read in [("lp", by_highs), *[("opb", by_scip)] * whole.system.finite]:
        (path := tmp_path / f"system.{to}").write_text(whole.export(to))
        assert read(path) == (design(task).status == "realizable")


def test_wide_coefficients_get_a_warning_and_can_still_be_read(tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (path := tmp_path / "wide.lp").write_text(to_system(problem(workloads.order(20, 8))).export("lp"))
    assert "float solver" in str(caught[0].message)
    assert by_highs(path)


def test_names_stay_within_their_comments():
    world = {"discount": 0.5, "start": "a\nEnd", "transitions": {"a\nEnd": {"\N{SNOWMAN}": "a\nEnd", "x": "a\nEnd"}}}
    whole = to_system(posed(world, {"type": "soap", "allowed": {"a\nEnd": "x"}}, values=[0, 1]))
    for content in map(whole.export, ("smt2", "lp", "opb", "cnf")):
        assert content.isascii() and "R(a\\nEnd, \\u2603)" in content


def test_what_has_no_system_or_too_large_a_one_is_refused():
    assert "not convex" in run("export", EXAMPLES / "lake-goal.yaml", "--to", "lp").stderr
    with pytest.raises(InputError, match="finite `values`"):
        to_system(shop("tea > jam")).export("opb")
    maze = workloads.grid(8)["environment"]
    policies = {
        action: {state: action for state, own in maze["transitions"].items() if own} for action in ("up", "left")
    }
    with pytest.raises(InputError, match=r"up to ~.*e\+.* policies"):
        to_system(posed(maze, {"type": "soap", "policies": policies, "criterion": "range", "ignore_unreached": True}))
