import pytest
from corpus import FORK, posed, shop
from support import EXPECTED, problem

from rewardsmith import InputError
from rewardsmith.bench.instances import workloads
from rewardsmith.testing import brute_force

SMALL = [name for name in EXPECTED if name not in ("hungry-thirsty", "triples-binary", "wide-coefficients")]


@pytest.mark.parametrize("name", SMALL)
def test_each_small_case_gets_its_known_status(name):
    assert brute_force(problem(name)) == EXPECTED[name]["status"]


def test_every_spelling_of_a_comparison_is_read():
    assert brute_force(shop("tea \u2265 jam", "oats \u2264 jam", "tea < oats")) == "unrealizable"
    assert brute_force(shop("tea \u2265 jam", "oats \u2264 jam", "tea == oats")) == "realizable"


def test_a_native_reward_defines_a_task():
    world = FORK | {"native_reward": {"of": "state_action", "table": {"left": {"x": 1}}}}
    task = {"type": "soap", "optimal_for": "native"}
    assert [brute_force(posed(world, task, of=of)) for of in ("state_action", "state")] == [
        "realizable",
        "unrealizable",
    ]


@pytest.mark.parametrize(
    "document", [workloads.grid(4), workloads.grid(30), workloads.order(20, 5) | {"reward": {"values": [0, 1]}}]
)
def test_a_large_problem_is_refused(document):
    with pytest.raises(InputError, match="too many for brute force"):
        brute_force(problem(document))
