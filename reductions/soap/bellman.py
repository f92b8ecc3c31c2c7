"""The Bellman optimality conditions reduce a SOAP whose good policies tie, with no need for occupancies.

If there is no blend, a reward realizes such a SOAP exactly when V(s) = Q(s, a) for the actions that good policies use,
V(s) > Q(s, a) for the other actions in those states, and V(s) >= Q(s, a) in the states that no good policy reaches.
"""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from rewardsmith.core.exact.domain import FREE, Relation
from rewardsmith.core.exact.rationals import ZERO, ratio
from rewardsmith.core.exact.vector import Vector, inner
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.certificates import Fact, Gap, ViolatedFact
from rewardsmith.reductions.float_rows import Cost, FloatRows
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.solvers.system import Point
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.soap.soap import SoapRule

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LONG_BITS = 64  # Bits from which transition probabilities count as long fractions, so that rewards are rounded.


def alternatives(rule: SoapRule) -> list[Gap]:
    """Return a gap for every action other than the reference policy's, in the states that good policies reach."""
    return [
        Gap(e, pair)
        for e, good in enumerate(rule.sets)
        for s, first in good.reference.items()
        for pair in good.mdp.reachable[s]
        if pair != first
    ]


class _GapRows(Reduction[SoapRule, Gap]):
    def cuts(self, violated: ViolatedFact) -> list[Gap]:
        """Return no keys, since the seeds already state the whole task."""
        return []

    def relation(self, key: Gap) -> Relation:
        return self.rule.sets[key.environment].gap_relation(key.pair)

    def fact(self, key: Gap) -> Fact:
        return key


class BellmanReduction(_GapRows):
    """This is the sparse Bellman system, whose variables are the reward's unknowns and each environment's V."""

    def __init__(self, instance: Instance[SoapRule]) -> None:
        super().__init__(instance)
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

    @cached_property
    def floats(self) -> FloatRows[Gap]:
        return BellmanFloats(self)


class BellmanFloats(FloatRows[Gap]):
    """These are the Bellman rows in floats, built directly from the sparse transition matrices."""

    exact: BellmanReduction

    has_weak_rows = True

    @property
    def cost(self) -> Cost:
        return Cost.LARGE if self.exact.rule.wants_floats else Cost.CHEAP

    def has_ties(self, keys: Sequence[Gap]) -> bool:
        return any(
            self.exact.form(Gap(e, pair)) != self.exact.form(Gap(e, first))
            for e, good in enumerate(self.exact.rule.sets)
            for first, *others in good.used.values()
            for pair in others
        )

    def _computed(self, keys: Sequence[Gap]) -> "csr_array":
        from scipy.sparse import block_diag, csr_array, hstack, vstack

        from rewardsmith.mdp.floats.occupancy_bounds import Flow
        from rewardsmith.reductions.float_forms import pair_forms

        mdps = self.exact.rule.mdps
        paid = vstack([pair_forms(self.exact.rule.space, mdp) for mdp in mdps])
        values = block_diag([mdp.derived(Flow).matrix[:, list(mdp.reachable)] for mdp in mdps])
        every = csr_array(hstack([-paid, values], format="csr"))
        return every[[key.environment * self.exact.rule.numbering.size + key.pair for key in keys]]


class PotentialReduction(_GapRows):
    """This reduction removes V by a change of variables, for a free R(s') or R(s) in one environment.

    The variables are U = R + discount * V for R(s'), and U = V for R(s). Each row is then just the difference of two
    rows of transition probabilities.
    """

    def __init__(self, instance: Instance[SoapRule]) -> None:
        super().__init__(instance)
        self.mdp = self.rule.mdps[0]
        self.reference = self.rule.sets[0].reference
        self.column = {s: j for j, s in enumerate(self.rule.space.keys)}

    def seeds(self) -> list[Gap]:
        return alternatives(self.rule)

    def _ahead(self, pair: int) -> Vector:
        outcomes, weights, total = self.mdp.moves[pair]
        column = self.column
        return Vector({column[t]: weight for t, weight in zip(outcomes, weights) if t in column}, total)

    def first_pair(self, key: Gap) -> int:
        """Return the reference policy's pair in the state of this gap."""
        return self.reference[self.mdp.numbering.state_of[key.pair]]

    def _derive(self, key: Gap) -> Vector:
        return self._ahead(self.first_pair(key)).minus(self._ahead(key.pair))

    def facts(self, multipliers: Mapping[Gap, int]) -> Iterable[tuple[Fact, int]]:
        for key, y in multipliers.items():
            yield from ((key, y), (Gap(0, self.first_pair(key)), -y))

    def weights(self, point: Point) -> Weights:
        """Return R(s) = U(s) - discount * E[U(s')], under the reference action or, lacking one, the best action."""
        potential = Vector.of(enumerate(point))
        discount = self.mdp.discount

        def expected(pair: int) -> Fraction:
            checkpoint()
            ahead, total = self._ahead(pair)
            return ratio(inner(ahead, potential.entries), total * potential.denominator)

        def best(s: int) -> Fraction:
            if s in self.reference:
                return expected(self.reference[s])
            return max(map(expected, self.mdp.reachable.get(s, ())), default=ZERO)

        return [point[j] - discount * best(s) for s, j in self.column.items()]

    @cached_property
    def floats(self) -> FloatRows[Gap]:
        return _PotentialFloats(self)


class _PotentialFloats(FloatRows[Gap]):
    exact: PotentialReduction

    @property
    def cost(self) -> Cost:
        return Cost.EXPENSIVE if self.exact.mdp.wants_floats(len(self.exact.reference)) else Cost.CHEAP

    def _computed(self, keys: Sequence[Gap]) -> "csr_array":
        from scipy.sparse import csr_array

        from rewardsmith.mdp.floats.float_mdp import FloatMdp

        chances = self.exact.mdp.derived(FloatMdp).chances
        rows = chances[list(map(self.exact.first_pair, keys))] - chances[[key.pair for key in keys]]
        return csr_array(rows[:, list(self.exact.column)])

    def weights(self, point: Point) -> Weights:
        """Return the point's reward, to six decimals if probabilities are long fractions and nothing must tie."""
        if self.exact.mdp.row_size[1] < _LONG_BITS or any(
            len(pairs) > 1 for pairs in self.exact.rule.sets[0].used.values()
        ):
            return self.exact.weights(point)
        import numpy as np

        from rewardsmith.mdp.floats.float_mdp import FloatMdp

        potential = list(map(float, point))
        ahead = self.exact.mdp.derived(FloatMdp).ahead[:, list(self.exact.column)].dot(np.array(potential)).tolist()
        onward = {s: max(ahead[pair] for pair in pairs) for s, pairs in self.exact.mdp.reachable.items()}
        onward |= {s: ahead[pair] for s, pair in self.exact.reference.items()}
        return [Fraction(round((potential[j] - onward.get(s, 0)) * 10**6), 10**6) for s, j in self.exact.column.items()]
