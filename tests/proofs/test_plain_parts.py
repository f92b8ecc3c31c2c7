"""Parts of the plain checker that a small forgery cannot reach, against their definitions."""

import random
from fractions import Fraction
from itertools import combinations, product

import pytest
from corpus import FORK, above, gap, goal, posed, shop, soap
from samples import answers

from rewardsmith.proofs.plain.cases import _box, _cut
from rewardsmith.proofs.plain.clauses import numbers_of
from rewardsmith.proofs.plain.goals import behaviours, is_safe, standards
from rewardsmith.proofs.plain.problems import Problem
from rewardsmith.proofs.plain.refutations import add_up


def determinant(rows):
    (a, b, c), (d, e, f), (g, h, i) = rows
    return Fraction(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))


def vertices(walls):
    """Where three walls meet, by Cramer's rule. A wall (a, b, c, d) says that ax + by + cz + d >= 0."""
    found = set()
    for three in combinations(walls, 3):
        if whole := determinant([wall[:3] for wall in three]):
            point = [determinant([[*w[:j], -w[3], *w[j + 1 : 3]] for w in three]) / whole for j in range(3)]
            if all(sum(c * x for c, x in zip(wall, [*point, 1])) >= 0 for wall in walls):
                found.add(tuple(point))
    return found


def test_cutting_a_box_leaves_each_of_its_vertices_once():
    rng = random.Random(0)
    for _ in range(40):
        limits = [(Fraction(rng.randint(-2, 0)), Fraction(rng.randint(1, 2))) for _ in range(3)]
        walls = [
            [way * (k == j) for k in range(3)] + [-way * limits[j][way < 0]] for j, way in product(range(3), (1, -1))
        ]
        cone = _box(limits)
        for _ in range(3):
            walls.append([rng.randint(-2, 2), rng.randint(-1, 1), rng.choice([-1, 1]), 0])
            cone = _cut(cone, walls[-1][:3])
            assert sorted(tuple(x / edge[3] for x in edge[:3]) for edge, _ in cone) == sorted(vertices(walls))


LISTED = {"p": {"top": "l", "left": "x", "right": "x"}, "q": {"top": "r", "left": "x", "right": "y"}}
DETOUR = {"a": {"go": "b", "round": "c"}, "b": {"go": "d", "round": "c"}, "c": {"go": "b"}, "d": {"go": "e"}, "e": {}}
BY_HAND = [
    goal({"discount": "1/2", "start": "a", "transitions": DETOUR}, "e", {"prefer": "fastest"}),
    posed(FORK, {"type": "soap", "criterion": "only", "policies": LISTED, "ignore_unreached": True}),
    posed(FORK, {"type": "soap", "criterion": "only", "allowed": {"top": ["l"]}}),
]


@pytest.mark.parametrize("kind", ["by hand", "goal", "only"])
def test_pruning_loses_no_safe_behaviour(kind):
    for problem in BY_HAND if kind == "by hand" else [problem for problem, _ in answers(kind)]:
        for standard in standards(Problem(problem._normalized_dict())):
            every = behaviours(standard.world, {}, lambda _: True)
            safe = [each for each in every if standard.world.has_value(each) and is_safe(standard, each)]
            kept = list(behaviours(standard.world, {}, standard.may_accept))
            assert [each for each in safe if each not in kept] == []
            assert safe or kind != "by hand"


def test_keeping_near_leaves_just_the_values_within_the_radius():
    for centre, radius in product(range(-3, 4), (Fraction(3, 2), Fraction(2))):
        problem = Problem(shop("tea > jam", values=list(range(-4, 5)))._normalized_dict())
        tea = problem.unknowns[0]
        problem.keep_near({tea: Fraction(centre)}, radius, in_sum=False)
        assert {x for x in problem.values if problem.admits(tea, x)} == {centre - 1, centre, centre + 1}


@pytest.mark.parametrize(
    ("criterion", "fact", "margin_kind", "strict"),
    [
        ("range", above("p"), None, 0),
        ("equal", gap("right", "y"), None, 0),
        ("equal", gap("left", "y"), "value", 0),
        ("equal", gap("left", "y"), "action", 1),
    ],
)
def test_only_a_strict_fact_counts_toward_a_margin(criterion, fact, margin_kind, strict):
    problem = Problem(soap(FORK, {"p": LISTED["p"]}, criterion, ignore_unreached=True)._normalized_dict())
    assert add_up(problem, [fact], set(), margin_kind).strict == strict


def test_a_list_of_numbers_may_use_every_digit():
    assert numbers_of({"by": "-10 23456789"}, "by") == [-10, 23456789]
