"""A complete search over a few weights, by a binary space partition that counterexamples guide.

One point of a piece is checked. If it fails, the whole region that fails for the same reason is cut away, and what
remains is searched in turn. If nothing remains, the tree of cuts is a certificate that no reward realizes the task.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from rewardsmith.core.exact.rationals import ZERO, sign_of
from rewardsmith.core.runtime.progress import stage
from rewardsmith.proofs.certificates import Below, Cover, Empty, Loop, Node, Split
from rewardsmith.proofs.checked import CheckedReward, examine
from rewardsmith.proofs.refuting.cover import fault_planes
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.loop.verdicts import Refuted
from rewardsmith.tasks.goals.weight_polytopes import Piece, Plane, first_pieces, homogeneous, side
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.specification import SpecificationRule

Fault = Below | Loop


def cover(instance: Instance[SpecificationRule]) -> CheckedReward | Refuted | None:
    """Return a realizing reward, or a refutation that covers all weights with regions that fail.

    Return None if some reward fails only for an agent that changes its action from step to step.
    """
    known: dict[Fault, Sequence[Plane]] = {}
    nodes: list[Node] = []
    order = range(instance.space.size)
    waiting = first_pieces(instance.domains, order)[::-1]
    with stage("searching the weights"):
        while waiting:
            piece = waiting.pop()
            if (weights := next(_points(instance, piece), None)) is None:
                nodes.append(Empty())
                continue
            if (fault := next((f for f, planes in reversed(known.items()) if _holds(planes, weights)), None)) is None:
                if isinstance(found := _fault(instance, weights), CheckedReward | None):
                    return found
                fault = found
                known[fault] = fault_planes(instance.rule, fault) or ()
            while (plane := _deepest(piece, known[fault])) is not None:
                piece, rest = piece.halves(plane)
                nodes.append(Split(plane))
                waiting.append(rest)
            nodes.append(fault)
    return Refuted(Cover(nodes, order))


def _holds(planes: Sequence[Plane], weights: Weights) -> bool:
    point = homogeneous(weights)
    return all(side(plane, point) >= 0 for plane in planes)


def _deepest(piece: Piece, planes: Sequence[Plane]) -> Plane | None:
    """Return the plane that cuts deepest into the piece, which makes most others needless, or None if none cuts it."""
    depths = {}
    for plane in planes:
        heights = [(side(plane, point), point) for point, _ in piece.generators]
        if cuts := [height / (max(map(abs, plane)) * max(map(abs, point))) for height, point in heights if height < 0]:
            depths[plane] = min(cuts)
    return min(depths, key=depths.__getitem__, default=None)


def _fault(instance: Instance[SpecificationRule], weights: Weights) -> CheckedReward | Fault | None:
    """Return the checked reward, or else the loop or unsafe policy that makes it fail, or None if none can be named."""
    found = examine(instance, weights, most=1)
    if isinstance(found, CheckedReward):
        return found
    if isinstance(fact := found[0].fact, Loop):
        return fact
    e = fact.environment
    specification = instance.rule.specifications[e]
    choices = specification.failing_choices(instance.rule.space.paid(e, weights), instance.margin)
    if choices is None or (counterexample := specification.counterexample(choices)) is None:
        return None
    return Below(e, frozenset(counterexample[s] for s in specification.mdp.reachable))


def _points(instance: Instance[SpecificationRule], piece: Piece) -> Iterator[Weights]:
    """Yield one point of the piece, or none if it holds no choice of the finite values.

    Among finite values it is the smallest in L1 norm. Otherwise it is an inner point with few digits.
    """
    if instance.finite:
        yield from sorted(piece.choices(instance.domains), key=lambda point: sum(map(abs, point)))[:1]
        return
    points = [point for point, _ in piece.generators]
    unit = max(max(map(abs, point)) for point in points)
    total = [sum(point[j] * (unit // max(map(abs, point))) for point in points) for j in range(len(points[0]))]
    inside = [Fraction(x, total[-1]) for x in total[:-1]]
    place = _place(instance, piece, inside)
    roundings = ([round(x, digits) for x in inside] for digits in (0, 1, 2, 4, 8, 16, 32))
    yield next((short for short in roundings if _place(instance, piece, short) == place), inside)


def _place(instance: Instance[SpecificationRule], piece: Piece, weights: Weights) -> list[int]:
    """Return on which side the weights lie of each of the piece's planes, of each bound, and of 0 on each axis."""
    point = homogeneous(weights)
    offsets = [
        x - end for x, domain in zip(weights, instance.domains) for end in (ZERO, *domain[:2]) if end is not None
    ]
    return [*(sign_of(side(plane, point)) for plane in (*piece.above, *piece.below)), *map(sign_of, offsets)]
