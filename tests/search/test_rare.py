"""Problems on which `make soak` once found a fault."""

from fractions import Fraction

import pytest
from corpus import posed
from support import with_floats

from rewardsmith import design

RARE = Fraction(1, 10**25)


def test_finite_values_are_decided_where_floats_cannot_value_a_policy():
    slow = {
        "discount": 1,
        "start": "a",
        "transitions": {"a": {"x": {"a": 1 - RARE, "end": RARE}, "y": "end"}, "end": {}},
    }
    task = {"type": "policy_order", "policies": {"p": {"a": "x"}, "q": {"a": "y"}}, "order": ["p > q"]}
    with with_floats():
        assert design(posed(slow, task, values=[0, 1])).status == "realizable"


def test_a_row_that_floats_set_aside_comes_back():
    moves = {
        "a": {"x": {"a": "2/3", "b": "1/3"}, "y": {"a": 1 - RARE, "end": RARE}, "z": "b"},
        "b": {"x": "a", "y": "a"},
    }
    world = {"discount": "1/2", "start": "a", "transitions": moves | {"end": {}}}
    with with_floats():
        result = design(posed(world, {"type": "soap", "policies": {"p": {"a": "x", "b": "y"}}}, of="next_state"))
    assert result.status == "unrealizable"


@pytest.mark.parametrize("values", [None, [0, 1]])
def test_the_widest_margin_is_found_where_floats_see_none(values):
    moves = {"a": {"x": "c"}, "b": {"x": {"b": 1 - RARE, "c": RARE}}, "c": {"x": "a", "y": {"b": "1/2", "c": "1/2"}}}
    world = {"discount": 1 - Fraction(1, 10**12), "start": "a", "transitions": moves}
    problem = posed(world, {"type": "soap", "policies": {"p": {"c": "x"}}}, values=values)
    with with_floats():
        assert design(problem, objective="margin", tolerance="1/100").objective_value > 0


def test_a_margin_far_beyond_what_floats_hold_is_refuted():
    moves = {"a": {"x": {"b": 1 - RARE, "a": RARE}, "y": "b"}, "b": {"x": {"b": "2/3", "a": "1/3"}}}
    policies = {"p": {"a": "y", "b": "x"}, "q": {"a": "x", "b": "x"}, "r": {"a": "x", "b": "x"}}
    task = {"type": "policy_order", "policies": policies, "order": ["p > q", "p >= q", "q = r"]}
    world = {"discount": "9/10", "start": "a", "transitions": moves}
    problem = posed(world, task, of="state", features={"f": {"a": -2}}, values=[-1, 0, 1])
    assert design(problem, "tree", objective="sparse", margin=1).status == "unrealizable"
