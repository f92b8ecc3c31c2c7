"""The checker of orders may take bounds in floats, or integers of 64 bits, and must then say what exact sums say."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from corpus import posed
from scipy.sparse import csr_array
from support import with_floats

from rewardsmith.proofs.realizing.float_sums import form_ranges
from rewardsmith.proofs.realizing.kinds import checker_for
from rewardsmith.rewards.float_forms import FloatForms
from rewardsmith.tasks.instance import Margin

HAIR = Fraction(1, 10**40)
LOOPING = {
    "a": {"x": {"a": "1/3", "b": "2/3"}, "y": {"b": "1/7", "end": "6/7"}},
    "b": {"x": {"a": "3/11", "end": "8/11"}, "y": {"b": "9/10", "end": "1/10"}},
    "end": {},
}
SHORT = {"a": {"x": {"b": "1/3", "end": "2/3"}, "y": "b"}, "b": {"x": "end", "y": "end"}, "end": {}}
POLICIES = {a + b: {"a": a, "b": b} for a, b in itertools.product("xy", repeat=2)} | {"twin": {"a": "x", "b": "x"}}


def order(moves, *lines):
    task = {"type": "policy_order", "policies": POLICIES, "order": list(lines)}
    return posed({"start": "a", "discount": "9/10", "transitions": moves}, task)._instance


def value(name, weights):
    return order(LOOPING, " > ".join(POLICIES)).rule.form(0, name).dot(weights)


@pytest.mark.parametrize("has_forms", ["none", "floats", "exact"])
def test_signs_are_exact_at_a_tie_and_far_from_one(has_forms):
    rng = random.Random(0)
    with with_floats(has_forms != "none"):
        instance = order(LOOPING, " > ".join(POLICIES))
        if has_forms == "floats":
            instance.rule.float_forms(0, instance.rule.compared)
        for name in POLICIES if has_forms == "exact" else ():
            instance.rule.form(0, name)
        for weights in [[Fraction(0)] * 4, *([Fraction(rng.randint(-9, 9), 7) for _ in range(4)] for _ in range(4))]:
            valuation = checker_for(instance).valuation(0, weights)
            values = {name: value(name, weights) for name in POLICIES}
            for better, worse in itertools.permutations(POLICIES, 2):
                gap = values[better] - values[worse]
                for lead in (Fraction(0), gap, gap + HAIR, gap - HAIR, Fraction(1000)):
                    assert valuation.sign(better, worse, lead) == (gap > lead) - (gap < lead)


@pytest.mark.parametrize(
    ("form", "error", "weights"),
    [
        ([0.1, 0.2, 0.3, 0.7], 0, [3, 5, -7, 11]),  # Only the sum is rounded.
        ([1, 0, 0, 0], 0, [Fraction(1, 3), 0, 0, 10**6]),
        ([1, 0, 0, 0], 0, [Fraction(1, 10**330), 0, 0, 0]),
        ([1, 0, 0, 0], 2**-20, [1, 0, 0, 8]),
    ],
)
def test_the_range_of_a_form_holds_its_value_and_is_narrow(form, error, weights):
    weights = list(map(Fraction, weights))
    forms = FloatForms(csr_array([form], dtype=float), np.array([float(error)]))
    (low,), (high,) = form_ranges(order(LOOPING, "xx > yy").space, forms, weights)
    exact, doubt = sum(Fraction(c) * w for c, w in zip(form, weights)), Fraction(error) * max(weights)
    assert exact - 2 * doubt - Fraction(1, 10**6) < low < exact - doubt
    assert exact + doubt < high < exact + 2 * doubt + Fraction(1, 10**6)


def test_a_range_too_wide_for_floats_is_given_up():
    forms = FloatForms(csr_array([[1.0, 0, 0, 0]]), np.array([1e295]))
    with pytest.raises(FloatingPointError):
        form_ranges(order(LOOPING, "xx > yy").space, forms, [Fraction(1)] * 4)


@pytest.mark.parametrize("bits", range(54, 70))
def test_integers_near_the_end_of_64_bits_do_not_wrap_around(bits):
    with with_floats():
        instance = order(SHORT, "yy > xx")
    assert instance.rule.integer_values is not None
    large = [Fraction(x << bits) for x in (-1, 1, -1, 1)]
    assert not list(checker_for(instance).violated_facts(large))
    assert list(checker_for(instance).violated_facts([-x for x in large]))
    demanding = instance.with_margin(Margin("value", Fraction(1 << bits)))
    assert list(checker_for(demanding).violated_facts([Fraction(x) for x in (-1, 1, -1, 1)]))
