"""SOAPs whose good policies tie, by action gaps. No visit vectors are needed.

Once no blend stands in the way, a reward realizes such a SOAP exactly when V(s) = Q(s, a) for the used actions,
V(s) > Q(s, a) for the others beside them, and V(s) >= Q(s, a) in the states that no good policy reaches.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from rewardsmith.core.domain import FREE, Relation
from rewardsmith.core.numbers import ZERO, ratio
from rewardsmith.core.vector import Vector, inner
from rewardsmith.proofs.certificates import Breach, Fact, Gap
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.solvers.system import Point
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.soap import SoapRule
from rewardsmith.tasks.unknowns import Weights


def alternatives(rule: SoapRule) -> list[Gap]:
    """Every pair beside a reference pair."""
    return [
        Gap(e, pair)
        for e, good in enumerate(rule.sets)
        for s, first in good.reference.items()
        for pair in good.mdp.reachable[s]
        if pair != first
    ]


class _GapRows(Reduction[SoapRule, Gap]):
    def cuts(self, breach: Breach) -> list[Gap]:
        return []

    def relation(self, key: Gap) -> Relation:
        return self.rule.sets[key.environment].gap_relation(key.pair)

    def fact(self, key: Gap) -> Fact:
        return key


class BellmanReduction(_GapRows):
    """The sparse system in the reward and each environment's V."""

    def __init__(self, model: Model[SoapRule]) -> None:
        super().__init__(model)
        self._columns = []
        for mdp in self.rule.mdps:
            self._columns.append({s: j for j, s in enumerate(mdp.reachable, len(self.domains))})
            self.domains += [FREE] * len(mdp.reachable)

    def seeds(self) -> list[Gap]:
        mdps = enumerate(self.rule.mdps)
        return [Gap(e, pair) for e, mdp in mdps for pairs in mdp.reachable.values() for pair in pairs]

    def _derive(self, key: Gap) -> Vector:
        mdp = self.rule.mdps[key.environment]
        column = self._columns[key.environment]
        drop, denominator = mdp.bellman(key.pair)
        values = Vector({column[s]: coefficient for s, coefficient in drop.items()}, denominator)
        return values.minus(self.rule.space.form(mdp, Vector({key.pair: 1})))


class PotentialReduction(_GapRows):
    """A free R(s') or R(s) in one environment. The variables are U = R + discount * V for the first, and V for the
    second. Each row then holds only the difference of two rows of transition probabilities."""

    def __init__(self, model: Model[SoapRule]) -> None:
        super().__init__(model)
        self.mdp = self.rule.mdps[0]
        self.reference = self.rule.sets[0].reference
        self._column = {self.mdp.numbering.index[state]: j for j, (state,) in enumerate(self.rule.space.paths)}

    def seeds(self) -> list[Gap]:
        return alternatives(self.rule)

    def _ahead(self, pair: int) -> Vector:
        outcomes, weights, total = self.mdp.moves[pair]
        column = self._column
        return Vector({column[t]: weight for t, weight in zip(outcomes, weights) if t in column}, total)

    def _first(self, key: Gap) -> int:
        return self.reference[self.mdp.numbering.state_of[key.pair]]

    def _derive(self, key: Gap) -> Vector:
        return self._ahead(self._first(key)).minus(self._ahead(key.pair))

    def _facts(self, weights: Mapping[Gap, int]) -> Iterable[tuple[Fact, int]]:
        for key, weight in weights.items():
            yield from ((key, weight), (Gap(0, self._first(key)), -weight))

    def weights(self, point: Point) -> Weights:
        potential = Vector.of(enumerate(point))
        discount = self.mdp.discount

        def expected(pair: int) -> Fraction:
            ahead, total = self._ahead(pair)
            return ratio(inner(ahead, potential.entries), total * potential.denominator)

        def best(s: int) -> Fraction:
            if s in self.reference:
                return expected(self.reference[s])
            return max(map(expected, self.mdp.reachable.get(s, ())), default=ZERO)

        return [point[j] - discount * best(s) for s, j in self._column.items()]
