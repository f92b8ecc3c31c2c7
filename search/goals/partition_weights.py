"""A complete search of a few weights. Audit a point of a piece. If it fails, cut away all that fails in the same
way."""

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
    """None if some reward fails only by changing its action with the step."""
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
    """The plane that cuts deepest into the piece, which spares most of the others."""
    depths = {}
    for plane in planes:
        heights = [(side(plane, point), point) for point, _ in piece.generators]
        if cuts := [height / (max(map(abs, plane)) * max(map(abs, point))) for height, point in heights if height < 0]:
            depths[plane] = min(cuts)
    return min(depths, key=depths.__getitem__, default=None)


def _fault(instance: Instance[SpecificationRule], weights: Weights) -> CheckedReward | Fault | None:
    found = examine(instance, weights, most=1)
    if isinstance(found, CheckedReward):
        return found
    ((fact, counterexample),) = found
    if isinstance(fact, Loop):
        return fact
    if counterexample is None:
        return None
    e = fact.environment
    mdp = instance.rule.mdps[e]
    return Below(e, frozenset(counterexample[s] for s in mdp.reachable))


def _points(instance: Instance[SpecificationRule], piece: Piece) -> Iterator[Weights]:
    """Among finite values, the piece's own, the smallest first. Otherwise one within it, in few digits."""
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
    """On which side of each of the piece's walls the weights lie."""
    point = homogeneous(weights)
    offsets = [
        x - end for x, domain in zip(weights, instance.domains) for end in (ZERO, *domain[:2]) if end is not None
    ]
    return [*(sign_of(side(plane, point)) for plane in (*piece.above, *piece.below)), *map(sign_of, offsets)]
