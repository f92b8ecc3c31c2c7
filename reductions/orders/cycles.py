"""A cycle of comparisons with a strict one among them refutes an order with no arithmetic at all.

Strongly connected components show which strict comparison lies on a cycle, and breadth-first search closes it. Items
that every reward values alike, such as policies that agree wherever they go, count as one.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.certificates import Fact, FarkasCertificate, Ordered
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.orders.order import Order


class _Link(NamedTuple):
    """A link is an edge from an item to one that `fact` puts no higher, `lower`.

    A tie gives a link in each direction, with a `weight` of 1 or -1 as its multiplier in the certificate.
    """

    lower: str
    fact: Ordered
    weight: int


def cycle(instance: Instance[Order], environment: int) -> FarkasCertificate | None:
    """Return a Farkas certificate from a cycle with a strict comparison in this environment, or None if none exists."""
    rule = instance.rule
    if rule.is_long and not _may_have_cycle(instance, environment):
        return None
    links: dict[str, list[_Link]] = {}
    for better, relation, worse in instance.first_lines:
        fact = Ordered(environment, better, relation, worse)
        upper = rule.representative(environment, better)
        lower = rule.representative(environment, worse)
        links.setdefault(upper, []).append(_Link(lower, fact, 1))
        if relation == "=":
            links.setdefault(lower, []).append(_Link(upper, fact, -1))
    for upper, strict in _suspects(links):
        if (path := _shortest_path(links, strict.lower, upper)) is not None:
            weights: dict[Fact, int] = {link.fact: link.weight for link in [strict, *path]}
            return FarkasCertificate(weights)
    return None


def _may_have_cycle(instance: Instance[Order], environment: int) -> bool:
    """Return whether a strict comparison of a long order lies within a strongly connected component."""
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    from rewardsmith.tasks.orders.comparison_arrays import STRICT, TIE

    comparisons: Any = instance.comparisons
    essences: dict[Hashable, int] = {}
    node = np.array(
        [essences.setdefault(instance.rule.essence(environment, item), len(essences)) for item in comparisons.items]
    )
    upper, lower, is_tie = node[comparisons.better], node[comparisons.worse], comparisons.relation == TIE
    ends = np.append(upper, lower[is_tie]), np.append(lower, upper[is_tie])
    graph = csr_array((np.ones(len(ends[0])), ends), shape=(len(essences),) * 2)
    _, part = connected_components(graph, connection="strong")
    return bool(((part[upper] == part[lower]) & (comparisons.relation == STRICT)).any())


def _suspects(links: Mapping[str, Sequence[_Link]]) -> Iterator[tuple[str, _Link]]:
    """Yield each strict link that lies on a cycle, with the item that it starts from."""
    try:
        TopologicalSorter({item: [link.lower for link in own] for item, own in links.items()}).prepare()
    except CycleError:
        import numpy as np
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        every = [(upper, link) for upper, own in links.items() for link in own if link.lower in links]
        node = {item: at for at, item in enumerate(links)}
        ends = [node[upper] for upper, _ in every], [node[link.lower] for _, link in every]
        _, part = connected_components(
            csr_array((np.ones(len(every)), ends), shape=(len(node),) * 2), connection="strong"
        )
        for (upper, link), a, b in zip(every, *ends):
            if link.fact.relation == ">" and part[a] == part[b]:
                yield upper, link


def _shortest_path(links: Mapping[str, Sequence[_Link]], first: str, last: str) -> list[_Link] | None:
    came_by: dict[str, tuple[str, _Link] | None] = {first: None}
    order = [first]
    for item in order:
        checkpoint()
        if item == last:
            path = []
            while (step := came_by[item]) is not None:
                item = step[0]
                path.append(step[1])
            return path[::-1]
        for link in links.get(item, ()):
            if link.lower not in came_by:
                came_by[link.lower] = item, link
                order.append(link.lower)
    return None
