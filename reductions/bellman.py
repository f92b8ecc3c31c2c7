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
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.space import Weights


def gap_relation(rule: SoapRule, gap: Gap) -> Relation:
    good = rule.sets[gap.environment]
    used = good.used.get(good.mdp.layout.state_of[gap.pair])
    return ">=" if used is None else "=" if gap.pair in used else ">"


def alternatives(rule: SoapRule) -> list[Gap]:
    """Every pair beside a reference pair."""
    return [
        Gap(e, pair)
        for e, good in enumerate(rule.sets)
        for s, first in good.reference.items()
        for pair in good.mdp.reachable[s]
        if pair != first
    ]


class _GapRows(Reduction[Gap]):
    def __init__(self, model: Model, rule: SoapRule) -> None:
        super().__init__(model)
        self.rule = rule

    def cuts(self, breach: Breach) -> list[Gap]:
        return []

    def relation(self, key: Gap) -> Relation:
        return gap_relation(self.rule, key)

    def fact(self, key: Gap) -> Fact:
        return key


class BellmanReduction(_GapRows):
    """The sparse system in the reward and each environment's V."""

    def __init__(self, model: Model, rule: SoapRule) -> None:
        super().__init__(model, rule)
        self._columns = []
        for mdp in model.mdps:
            self._columns.append({s: j for j, s in enumerate(mdp.reachable, len(self.domains))})
            self.domains += [FREE] * len(mdp.reachable)

    def seeds(self) -> list[Gap]:
        mdps = enumerate(self.model.mdps)
        return [Gap(e, pair) for e, mdp in mdps for pairs in mdp.reachable.values() for pair in pairs]

    def _derive(self, key: Gap) -> Vector:
        mdp, column = self.model.mdps[key.environment], self._columns[key.environment]
        drop, denominator = mdp.bellman(key.pair)
        values = Vector({column[s]: coefficient for s, coefficient in drop.items()}, denominator)
        return values.minus(self.space.form(mdp, Vector({key.pair: 1})))


class PotentialReduction(_GapRows):
    """A free R(s') or R(s) in one environment. The variables are U = R + discount * V for the first, and V for the
    second. Each row then holds only the difference of two rows of transition probabilities."""

    def __init__(self, model: Model, rule: SoapRule) -> None:
        super().__init__(model, rule)
        self.mdp, self.reference = model.mdps[0], rule.sets[0].reference
        self._column = {self.mdp.layout.index[state]: j for j, (state,) in enumerate(self.space.paths)}

    def seeds(self) -> list[Gap]:
        return alternatives(self.rule)

    def _ahead(self, pair: int) -> Vector:
        (outcomes, weights, total), column = self.mdp.moves[pair], self._column
        return Vector({column[t]: weight for t, weight in zip(outcomes, weights) if t in column}, total)

    def _first(self, key: Gap) -> int:
        return self.reference[self.mdp.layout.state_of[key.pair]]

    def _derive(self, key: Gap) -> Vector:
        return self._ahead(self._first(key)).minus(self._ahead(key.pair))

    def _facts(self, weights: Mapping[Gap, int]) -> Iterable[tuple[Fact, int]]:
        for key, weight in weights.items():
            yield from ((key, weight), (Gap(0, self._first(key)), -weight))

    def weights(self, point: Point) -> Weights:
        potential, discount = Vector.of(enumerate(point)), self.mdp.discount

        def expected(pair: int) -> Fraction:
            ahead, total = self._ahead(pair)
            return ratio(inner(ahead, potential.entries), total * potential.denominator)

        def best(s: int) -> Fraction:
            if s in self.reference:
                return expected(self.reference[s])
            return max(map(expected, self.mdp.reachable.get(s, ())), default=ZERO)

        return [point[j] - discount * best(s) for s, j in self._column.items()]
