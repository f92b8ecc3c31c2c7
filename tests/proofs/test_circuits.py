"""The interval solve confirms true circuits with no exact rows, and no false one whatever the floats do."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from corpus import SHOP, diets, posed, shop, soap
from scipy.sparse import csr_array
from support import SAVED

import rewardsmith
from rewardsmith.formats.certificates import read_certificate
from rewardsmith.proofs.certificates import Circuit, Gap, Ordered
from rewardsmith.proofs.refuting.refutation import refutes
from rewardsmith.rewards.float_forms import FloatForms

MENU = SHOP | {"transitions": {"shop": dict.fromkeys("abcz", "shop")}}


def against_nothing(points, relations=">>>", plainest=(0, 0)):
    """Three dishes, each with two features and each preferred to the plainest; and the circuit of those lines."""
    dishes = dict(zip("abcz", [*points, plainest]))
    features = {name: {"shop": {dish: point[j] for dish, point in dishes.items()}} for j, name in enumerate("xy")}
    facts = [Ordered(0, dish, relation, "z") for dish, relation in zip("abc", relations)]
    order = [f"{fact.better} {fact.relation} z" for fact in facts]
    task = {"type": "policy_order", "policies": {dish: {"shop": dish} for dish in "abcz"}, "order": order}
    return posed(MENU, task, features=features)._instance, Circuit(facts)


def is_circuit(points, relations=">>>"):
    """By Cramer's rule."""
    (a, b), (c, d), (e, f) = points
    weights = [c * f - d * e, e * b - f * a, a * d - b * c]
    signed = [weight for weight, relation in zip(weights, relations) if relation != "="]
    return min(signed) > 0 or max(signed) < 0


def triangles(count, rng):
    for _ in range(count):
        points = [(Fraction(rng.randint(-9, 9)), Fraction(rng.randint(-9, 9))) for _ in range(3)]
        if all(map(any, zip(*points))):
            yield points


@pytest.mark.parametrize("relations", [">>>", (">", ">=", "="), ("=", ">", "=")])
def test_intervals_and_exact_rows_confirm_just_the_true_circuits(relations):
    for points in triangles(60, random.Random(0)):
        model, circuit = against_nothing(points, relations)
        assert refutes(model, circuit, quickly=True) == is_circuit(points, relations), points
        assert refutes(model, circuit) == is_circuit(points, relations), points


def test_what_floats_cannot_see_is_left_to_exact_rows():
    for hair in (Fraction(1, 10**30), Fraction(0), Fraction(-1, 10**30)):
        model, circuit = against_nothing([(1, 1), (-1, -1 - hair), (-1, 1)])
        assert not refutes(model, circuit, quickly=True)
        assert refutes(model, circuit) == (hair > 0)


def test_no_false_circuit_passes_on_forms_that_are_as_wrong_as_they_admit():
    rng = random.Random(0)
    passed = 0
    for points in triangles(60, rng):
        model, circuit = against_nothing(points)
        exact = dict(zip("abcz", 2 * np.array([*points, (0, 0)], dtype=float)))
        scales = model.space.floats.scales
        for _ in range(25):
            size = rng.choice([0.01, 0.1, 0.3, 1])
            slips = {dish: [rng.choice([0, -size, size]) * rng.random() for _ in "xy"] for dish in "abcz"}

            def float_forms(_, items, exact=exact, slips=slips, scales=scales):
                errors = np.array([slips[item] for item in items])
                return FloatForms(csr_array([exact[item] for item in items] + errors * scales), abs(errors).max(axis=1))

            model.rule.float_forms = float_forms
            if refutes(model, circuit, quickly=True):
                assert is_circuit(points), (points, slips)
                passed += 1
    assert passed > 20


def test_an_error_counts_by_the_feature_on_which_the_circuit_depends_most():
    """All three dishes have more y than the plainest. An error that is small beside x and y hides that for one."""
    points = [(-1, Fraction(101, 100)), (1, Fraction(101, 100)), (0, Fraction(1001, 1000))]
    model, circuit = against_nothing(points, plainest=(0, 1))
    seen = dict(zip("abcz", 2 * np.array([*points[:2], (0, 0.99), (0, 1)], dtype=float)))
    model.rule.float_forms = lambda _, items: FloatForms(
        csr_array([seen[item] for item in items]), np.array([0.03 * (item == "c") for item in items])
    )
    assert not refutes(model, circuit, quickly=True)


def test_no_false_circuit_passes_on_a_wrong_inverse(monkeypatch):
    """It is that of a nearby system, or a part of the true one."""
    invert = np.linalg.inv
    rng = np.random.default_rng(0)
    for points in (each for each in triangles(80, random.Random(1)) if not is_circuit(each)):
        model, circuit = against_nothing(points)
        for size, share in product([0.3, 1, 3, 10], [1, 0.7, 0.1, -1, 3]):

            def wrong(system, size=size, share=share):
                return share * invert(system + size * rng.normal(size=(3, 3)) * [[1], [1], [0]])

            monkeypatch.setattr(np.linalg, "inv", wrong)
            assert not refutes(model, circuit, quickly=True), points


def test_a_long_circuit_needs_no_exact_rows():
    model = rewardsmith.load(SAVED / "circuit.problem.json")._instance
    circuit = read_certificate(rewardsmith.load_result(SAVED / "circuit.result.json").certificate, model.rule)
    assert refutes(model, circuit, quickly=True)
    assert not refutes(model, Circuit(circuit.facts[1:]), quickly=True)


def test_a_circuit_holds_only_comparisons_of_the_task():
    both = [Ordered(0, "tea", ">", "jam"), Ordered(0, "jam", ">", "tea")]
    for circle in (diets("tea > jam", "jam > tea"), shop("tea > jam", "jam > tea")):
        assert refutes(circle._instance, Circuit(both))
        assert not refutes(circle._instance, Circuit([*both, Gap(0, 0)]))
        assert not refutes(circle._instance, Circuit([both[0], Ordered(-1, "jam", ">", "tea")]))
    assert not refutes(soap(SHOP, {"tea": {"shop": "tea"}, "jam": {"shop": "jam"}})._instance, Circuit(both))


def test_each_comparison_of_a_circuit_counts_in_its_own_environment():
    """The lines conflict at discount 1/2, and agree if one is at discount 9/10."""
    moves = {"a": {"now": "end", "wait": "b", "leave": "end"}, "b": {"later": "end"}, "end": {}}
    worlds = [{"start": "a", "transitions": moves, "discount": discount} for discount in ("1/2", "9/10")]
    policies = {key: {"a": key, "b": "later"} for key in ("now", "wait")}
    task = {"type": "policy_order", "policies": policies, "order": ["now > wait", "wait > now"]}
    model = posed(worlds, task, features={"pay": {"a": {"now": 3}, "b": {"later": 4}}})._instance
    assert refutes(model, Circuit([Ordered(0, "now", ">", "wait"), Ordered(0, "wait", ">", "now")]), quickly=True)
    assert not refutes(model, Circuit([Ordered(0, "now", ">", "wait"), Ordered(1, "wait", ">", "now")]))


def test_facts_with_several_weightings_that_cancel_are_no_circuit():
    model, circuit = against_nothing([(1, 1), (-1, -1), (0, 0)], (">", ">", "="))
    assert not refutes(model, circuit)
