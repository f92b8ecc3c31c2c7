"""A sum of facts in floats lies within its stated error of the exact sum, and that error is small."""

import random
from fractions import Fraction

import numpy as np
import pytest
from corpus import soap
from scipy.sparse import csr_array
from support import with_floats

from rewardsmith.proofs.certificates import Above, Below, Detour, FarkasCertificate, Gap
from rewardsmith.proofs.realizing.float_sums import exactly, float_sum, gap_sum
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.proofs.refuting.farkas import added_up
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.rewards.float_forms import FloatForms
from rewardsmith.tasks.instance import Margin

MOVES = {
    "a": {"x": {"a": "1/3", "b": "2/3"}, "y": {"b": "1/7", "end": "6/7"}},
    "b": {"x": {"a": "3/11", "end": "8/11"}, "y": {"b": "9/10", "end": "1/10"}},
    "end": {},
}
XX = {"xx": {"a": "x", "b": "x"}}
FACTS = [Above(0, "xx"), Below(0, frozenset({1, 3})), Gap(0, 0), Gap(0, 2), Detour(0, "xx", 1), Detour(0, "xx", 3)]


def model(discount, of="state_action", margin=1):
    problem = soap({"start": "a", "discount": discount, "transitions": MOVES}, XX, of=of, bounds=[0, 1])
    return problem._instance.with_margin(Margin("value", Fraction(margin)))


@pytest.mark.parametrize("of", ["state_action", "transition"])
@pytest.mark.parametrize("discount", ["9/10", "1/3"])
def test_a_rough_total_encloses_the_exact_one(discount, of):
    rng = random.Random(0)
    with with_floats():
        checker = checker_for(model(discount, of))
        for count in [1, 2, 3, 6] * 8:
            weights = {fact: rng.randrange(1, 10 ** rng.choice([1, 9, 20])) for fact in rng.sample(FACTS, count)}
            exact, rough = added_up(checker, weights), added_up(checker, weights, roughly=True)
            assert rough != exact
            slack = Fraction(sum(weights.values()), 10**9)
            assert rough.form.minus(exact.form).norm("l1") <= rough.spare - exact.spare < slack + exact.spare / 100
            assert exact.strict - slack < rough.strict <= exact.strict


def test_floats_alone_confirm_a_clear_case_and_leave_a_close_one_to_exact_sums():
    weighting = FarkasCertificate({Detour(0, "xx", 3): 1, Gap(0, 2): -1})
    with with_floats():
        checker = checker_for(model("9/10"))
        total = added_up(checker, weighting.weights)
        edge = (sum(max(c, 0) for c in total.form.dense(4)) + total.spare) / total.strict
        for excess, quickly, at_last in [(1, True, True), (Fraction(1, 10**30), False, True), (0, False, False)]:
            assert refutes(model("9/10", margin=edge + excess), weighting, quickly=True) is quickly
            assert refutes(model("9/10", margin=edge + excess), weighting) is at_last


@pytest.mark.parametrize(("discount", "horizon"), [("9/10", 10), (1, Fraction(10))])
def test_values_that_do_not_cancel_count_by_the_longest_horizon(discount, horizon):
    moves = MOVES | {"a": {"x": "end", "y": "end"}}
    problem = soap({"start": {"a": "1/2", "b": "1/2"}, "discount": discount, "transitions": moves}, XX)
    assert added_up(checker_for(problem._instance), {Above(0, "xx"): 1}).spare == horizon


def test_a_sum_of_exact_forms_still_counts_its_own_rounding():
    forms = FloatForms(csr_array([[0.1, 0, 0, 0], [0.2, 0, 0, 0]]), np.zeros(2))
    total, error = float_sum(model("9/10").space, forms, [1, 1])
    assert 0 < abs(Fraction(total[0]) - Fraction(0.1) - Fraction(0.2)) <= error < 1e-15


def test_values_that_cancel_only_in_floats_still_count():
    hair = Fraction(1, 10**30)
    moves = {"a": {"x": {"a": "1/2", "end": "1/2"}, "y": {"a": Fraction(1, 2) + hair, "end": Fraction(1, 2) - hair}}}
    space = soap({"start": "a", "discount": "1/2", "transitions": moves | {"end": {}}}, {"x": {"a": "x"}})._space
    assert hair / 2 <= gap_sum(space, space.mdps[0], {0: 1, 1: -1})[2] < 1e-12


def test_floats_are_taken_exactly_and_only_if_they_are_finite():
    floats = [0.1, 0, -3.0, 2.0**-70]
    assert list(exactly(np.array(floats)).dense(4)) == list(map(Fraction, floats))
    with pytest.raises(FloatingPointError):
        exactly(np.array([1.0, np.inf]))


def test_weights_too_large_for_floats_give_no_rough_total():
    with with_floats(), pytest.raises(FloatingPointError):
        added_up(checker_for(model("9/10")), {Gap(0, 0): 10**300}, roughly=True)
