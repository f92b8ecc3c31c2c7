import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle
from support import CASES, EXPECTED, case, problem, run, saved

from rewardsmith import InputError, Problem, design, repair, verify
from rewardsmith.proofs.certificates import Above, Below, Blend, FarkasCertificate, Gap, Mimic, Ordered, Twin
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.testing import problems, tasks

REFUTED = [name for name, known in EXPECTED.items() if known["status"] == "unrealizable" and name != "triples-binary"]


@given(problems(["equal", "range"]), st.sampled_from([0, -1]))
def test_a_reward_that_ties_all_used_actions_verifies_only_if_no_bad_policy_blends_them(drawn, penalty):
    soap = Problem(drawn.environments[0], drawn.task)
    oracle = Oracle(soap.to_dict())
    table = {}
    (world,) = oracle.worlds
    used = {(s, policy[s]) for policy in soap.task.policies.values() for s in world.reached(policy)}
    for s, a, _ in world.every_step():
        table.setdefault(s, {})[a] = 0 if (s, a) in used else penalty
    reward = {"of": "state_action", "table": table}
    assert verify(soap, {"status": "realizable", "reward": reward}) == oracle.realizes(reward)


@pytest.mark.parametrize("name", [name for name in REFUTED if "features" not in case(name).get("reward", {})])
def test_the_zero_reward_neither_verifies_nor_is_left_alone_where_no_reward_exists(name):
    zero = {"of": problem(name).reward.of, "table": {}}
    assert not verify(problem(name), {"status": "realizable", "reward": zero})
    assert repair(problem(name), zero).status == "unrealizable"


@given(problems(), st.data())
def test_a_certificate_for_one_task_never_refutes_a_realizable_one(first, data):
    other = Problem(first.environments, data.draw(tasks(first.environments[0])), first.reward)
    if (result := design(first)).status == "unrealizable" and Oracle(other.to_dict()).realizable():
        assert not verify(other, saved(result))


@given(problems(), st.randoms(use_true_random=True))
def test_no_made_up_certificate_refutes_a_realizable_task(given_problem, rng):
    if not Oracle(given_problem.to_dict()).realizable():
        return
    model = given_problem._instance

    def policy():
        return {s: rng.choice(pairs) for s, pairs in enumerate(model.rule.numbering.options) if pairs}

    def fact():
        e, a, b = rng.randrange(len(model.rule.mdps)), *(rng.choice(["p0", "p1", "t0", "t1"]) for _ in "ab")
        pair = rng.randrange(len(model.rule.numbering.state_of))
        relation = rng.choice([">", ">=", "="])
        return rng.choice(
            [Ordered(e, a, relation, b), Above(e, a), Below(e, frozenset(policy().values())), Gap(e, pair)]
        )

    for _ in range(150):
        weighting = FarkasCertificate({fact(): rng.choice([1, 1, -1, 0]) for _ in range(rng.randint(0, 3))})
        for certificate in (weighting, Twin(0, "p0", policy()), Blend(0, policy()), Mimic(0, policy())):
            assert not refutes(model, certificate)


@pytest.mark.parametrize("name", REFUTED)
def test_an_altered_certificate_is_rejected(name):
    result = saved(design(problem(name)))
    certificate = result["certificate"]
    if facts := certificate.get("facts"):
        negated = [fact | {"weight": str(-int(fact["weight"]))} for fact in facts]
        changes = [{"facts": facts[1:]}, {"facts": []}, {"facts": negated}]
    else:
        changes = [
            {"policy": next(iter(case(name)["task"]["policies"].values()))},
            {"environment": 1},
            {"kind": "other"},
        ]
    assert verify(problem(name), result)
    assert not any(verify(problem(name), result | {"certificate": certificate | change}) for change in changes)


def test_a_reward_outside_the_class_is_rejected():
    document = case("two-worlds-first")
    assert not verify(problem(document), saved(design(problem(document | {"reward": {"of": "state_action"}}))))
    assert not verify(problem("triples-binary"), saved(design(problem("triples-continuous"))))


@given(
    st.recursive(
        st.none() | st.integers(-1, 2) | st.text("ps012a>", max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["kind", "facts", "policy", "weight", "s0"]), inner)
        ),
    ),
    st.data(),
)
def test_a_damaged_result_gives_a_verdict_or_an_input_error(junk, data):
    result = saved(design(problem("xor-range")))
    holder = data.draw(st.sampled_from([result, result["certificate"], result["certificate"]["facts"][-1]]))
    holder[data.draw(st.sampled_from([*holder, "margin", "pinned", "dropped", "machine", "changes", "ranges"]))] = junk
    with suppress(InputError):
        assert verify(problem("xor-range"), result) in (True, False)


def test_a_certificate_of_more_than_4300_digits_is_written_read_and_verified(tmp_path):
    document = case("procrastination-order")
    document["environment"]["discount"] = "0." + "9" * 4500 + "7"
    (tmp_path / "p.json").write_text(json.dumps(document))
    assert run("design", tmp_path / "p.json", "-o", tmp_path / "r.json").returncode == 1
    assert (
        max(len(fact["weight"]) for fact in json.loads((tmp_path / "r.json").read_text())["certificate"]["facts"])
        > 4300
    )
    assert run("verify", tmp_path / "p.json", tmp_path / "r.json").returncode == 0


@pytest.mark.parametrize("name", ["xor-range", "hungry-thirsty"])
def test_verify_loads_no_solver_and_no_reduction(name, tmp_path):
    run("design", CASES / f"{name}.json", "-o", tmp_path / "r.json")
    script = "import sys; from rewardsmith._cli import run; assert run(sys.argv[1:]) == 0; print(*sys.modules)"
    arguments = [sys.executable, "-c", script, "verify", CASES / f"{name}.json", tmp_path / "r.json"]
    loaded = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    banned = ("rewardsmith.solvers", "rewardsmith.reductions", "highspy", "ortools", "pulp", "pysat", "scipy.optimize")
    assert [module for module in loaded if module.startswith(banned)] == []
