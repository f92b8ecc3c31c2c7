"""What the checker does not know, it rejects; and only it can call a claim checked."""

import ast
import sys
from dataclasses import dataclass, replace
from fractions import Fraction

import pytest
from corpus import FORK, LINE, XOR, goal, shop, soap
from support import ROOT

from rewardsmith import InternalError, design
from rewardsmith.proofs import checked
from rewardsmith.proofs.certificates import (
    Below,
    Blend,
    ClausalProof,
    Cover,
    Empty,
    FarkasCertificate,
    Ordered,
    ProofStep,
    Unattainable,
)
from rewardsmith.proofs.plain.result import check
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.tasks.instance import Margin

CIRCLE = shop("tea > jam", "jam > tea")
BOTH = {Ordered(0, "tea", ">", "jam"): 1, Ordered(0, "jam", ">", "tea"): 1}


@dataclass(frozen=True)
class Stranger:
    environment: int = 0


@pytest.mark.parametrize("problem", [CIRCLE, soap(LINE, XOR)], ids=["order", "soap"])
def test_an_unknown_certificate_or_fact_refutes_nothing(problem):
    assert not refutes(problem._instance, Stranger())
    assert not refutes(problem._instance, FarkasCertificate({Stranger(): 1}))


def test_one_unknown_or_misplaced_fact_spoils_a_true_certificate():
    assert refutes(CIRCLE._instance, FarkasCertificate(BOTH))
    assert not refutes(CIRCLE._instance, FarkasCertificate(BOTH | {Stranger(): 0}))
    assert not refutes(CIRCLE._instance, FarkasCertificate(BOTH | {Ordered(-1, "tea", ">", "jam"): 0}))
    assert not refutes(soap(LINE, XOR)._instance, Blend(-1, {0: 0, 1: 2}))


def test_a_certificate_that_no_reader_has_checked_is_held_to_the_problem():
    apart = {"discount": "1/2", "start": "a", "transitions": {"a": {"wait": "a", "go": "home"}, "home": {}, "far": {}}}
    unreachable = goal(apart, "far", {"chance": 1})._instance
    assert refutes(unreachable, Unattainable(0, Fraction(0)))
    assert not refutes(unreachable, Unattainable(-1, Fraction(0)))

    costly = goal(apart, "home", of="next_state", features={"win": {"home": 1}}, bounds=[None, 0])._instance
    assert refutes(costly, Cover([Below(0, frozenset({0}))], [0]))
    assert not refutes(costly, Cover([Below(-1, frozenset({0}))], [0]))
    assert not refutes(costly, Cover([Below(0, frozenset({0}))], [-1]))
    assert not refutes(goal(FORK, "end", values=[0])._instance, Cover([Empty()], range(6)))
    with pytest.raises(AssertionError):
        refutes(costly, Cover([Stranger()], [0]))

    single = shop("tea > jam", values=[0])._instance
    last = [ProofStep((), {Ordered(0, "tea", ">", "jam"): 1}, ())]
    assert refutes(single, ClausalProof([(0, Fraction(1))], last))
    assert not refutes(single, ClausalProof([(-1, Fraction(1))], last))


def test_an_unknown_kind_of_task_is_never_checked():
    model = shop("tea = jam")._instance
    model.rule.__class__ = type("Subclass", (type(model.rule),), {})
    with pytest.raises(InternalError, match="no checker"):
        checked.check_reward(model, [Fraction(0)] * 3)
    assert check({"task": {"type": "wish"}}, {"status": "realizable"})[::2] == (None, {"status"})


def test_only_the_checker_can_call_a_claim_checked():
    model = shop("tea > jam")._instance
    honest = checked.check_reward(model, [Fraction(1), Fraction(0), Fraction(0)])
    with pytest.raises(InternalError, match="only the checker"):
        checked.CheckedReward(object(), model, honest.weights)
    with pytest.raises((ValueError, TypeError), match="seal"):
        replace(honest, weights=[Fraction(0)] * 3)


def test_a_machine_is_checked_under_no_conditions():
    problem = soap(LINE, XOR)
    machine = design(problem, memory=True).machine
    assert checked.check_machine(problem._instance, machine)
    assert not checked.check_machine(problem._instance.pinned({0: Fraction(5)}), machine)
    assert not checked.check_machine(problem._instance.with_margin(Margin("value", Fraction(5))), machine)


def test_lines_are_kept_only_for_an_order_and_a_reward_of_the_class():
    zeros = [Fraction(0)] * 4
    assert checked.check_kept_lines(CIRCLE._instance, zeros[:3]).instance.dropped == {0, 1}
    assert not checked.check_kept_lines(shop("tea > jam", bounds=[1, 2])._instance, zeros[:3])
    assert not checked.check_kept_lines(soap(LINE, XOR)._instance, zeros)


def test_the_plain_checker_imports_only_the_standard_library():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "proofs" / "plain").glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    others = {module for module in modules if module.partition(".")[0] not in sys.stdlib_module_names}
    assert {module.rpartition(".")[0] for module in others} == {"rewardsmith.proofs.plain"}
