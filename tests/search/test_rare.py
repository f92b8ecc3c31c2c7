"""Problems on which `make soak` once found a fault."""

from fractions import Fraction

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
