"""This reduction eliminates V from the Bellman system, which suits finite values and classes of a few features.

V is the value of a reference policy. Where a deviation leaves the states that good policies reach, how it best goes on
depends on the reward. So each row names the policy that is followed afterwards, its *plan*, and the checker supplies
the plans that matter.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector, combine
from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.mdp.values.values import Pay, Values
from rewardsmith.proofs.certificates import Fact, Gap, ViolatedFact
from rewardsmith.reductions.float_rows import Cost, FloatRows, Weighted
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.reductions.soap.bellman import alternatives
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.soap.soap import SoapRule

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Deviation(NamedTuple):
    """A deviation is the key of a row: take the pair of `gap` once, and then follow a plan."""

    gap: Gap
    plan: int  # An index into `GapReduction.plans`.


class _Planned(NamedTuple):
    environment: int
    policy: Policy
    number: int


class GapReduction(Reduction[SoapRule, Deviation]):
    """This reduction has a row for each deviation: its gap V(s) - Q(s, a), as a form in the reward's unknowns alone."""

    def __init__(self, instance: Instance[SoapRule]) -> None:
        super().__init__(instance)
        self.by_feature = bool(self.rule.space.columns) and self.rule.space.size <= tuning().few_features
        self.plans: list[Chain] = []
        self._numbers: dict[tuple[int, frozenset[int]], int] = {}
        self._features: dict[int, list[tuple[Pay, Values]]] = {}
        self._last = _Planned(-1, {}, 0)
        for e, good in enumerate(self.rule.sets):
            self._plan(e, {s: good.reference.get(s, pairs[0]) for s, pairs in good.mdp.reachable.items()})

    def _plan(self, e: int, policy: Policy) -> int:
        """Return the index of this policy in `plans`, adding it if it is new."""
        if self._last.environment != e or self._last.policy is not policy:  # A round's violations share a plan.
            number = self._numbers.setdefault((e, frozenset(policy.values())), len(self.plans))
            if number == len(self.plans):
                self.plans.append(Chain(self.rule.mdps[e], policy))
            self._last = _Planned(e, policy, number)
        return self._last.number

    def seeds(self) -> list[Deviation]:
        return [Deviation(gap, gap.environment) for gap in alternatives(self.rule)]

    def cuts(self, violated: ViolatedFact) -> list[Deviation]:
        gap, continuation = violated
        if not isinstance(gap, Gap) or continuation is None:
            return []
        tie = self.rule.sets[gap.environment].gap_relation(gap.pair) == "="
        return [Deviation(gap, gap.environment if tie else self._plan(gap.environment, continuation))]

    def relation(self, key: Deviation) -> Relation:
        return self.rule.sets[key.gap.environment].gap_relation(key.gap.pair)

    def fact(self, key: Deviation) -> Fact:
        return key.gap

    def _derive(self, key: Deviation) -> Vector:
        pair = key.gap.pair
        chain = self.plans[key.plan]
        if self.is_idle(chain, pair):
            return Vector({})
        if not self.by_feature:
            return self.rule.space.form(chain.mdp, self._saving(key.plan, {pair: 1})).reduced()
        if key.plan not in self._features:
            pays = self.rule.space.unit_pays(key.gap.environment)
            self._features[key.plan] = [(pay, chain.values(pay)) for pay in pays]
        return Vector.of(enumerate(values.gap(pair, pay[pair]).low for pay, values in self._features[key.plan]))

    def is_idle(self, chain: Chain, pair: int) -> bool:
        """Return whether the pair has the transitions and reward of the plan's own, as two moves into a wall may."""
        mdp = chain.mdp
        own = chain.policy[mdp.numbering.state_of[pair]]
        if not isinstance(own, int) or mdp.bellman(own) != mdp.bellman(pair):
            return False
        return not self.rule.space.form(mdp, Vector({own: 1}).minus(Vector({pair: 1}))).entries

    def _saving(self, plan: int, deviations: Mapping[int, int]) -> Vector:
        """Return the occupancy of keeping to the plan minus that of first deviating, summed with these weights."""
        chain = self.plans[plan]
        origin = combine([(weight, chain.mdp.bellman(pair)) for pair, weight in deviations.items()])
        return chain.occupancy(origin).minus(Vector(dict(deviations)))

    def facts(self, multipliers: Mapping[Deviation, int]) -> Weighted:
        count = self.rule.numbering.size
        flows = []
        for e, plan in {(key.gap.environment, key.plan) for key in multipliers}:
            counts, denominator = self._saving(plan, {k.gap.pair: y for k, y in multipliers.items() if k.plan == plan})
            flows.append((-1, Vector({e * count + pair: top for pair, top in counts.items()}, denominator)))
        total = combine(flows)
        return ((Gap(*divmod(at, count)), total.at(at)) for at in sorted(total.entries))

    @cached_property
    def floats(self) -> FloatRows[Deviation]:
        return _GapFloats(self)


class _GapFloats(FloatRows[Deviation]):
    exact: GapReduction

    def __init__(self, exact: GapReduction) -> None:
        super().__init__(exact)
        self._known_rows: dict[Deviation, Any] = {}

    @property
    def cost(self) -> Cost:
        exact = self.exact
        return Cost.EXPENSIVE if exact.rule.wants_floats and (exact.by_feature or exact.instance.finite) else Cost.CHEAP

    def facts(self, multipliers: Mapping[Deviation, int]) -> Weighted:
        if not self.exact.rule.wants_floats:
            yield from self.exact.facts(multipliers)
            return
        from rewardsmith.reductions.float_forms import plan_flows

        for e, plan in {(key.gap.environment, key.plan) for key in multipliers}:
            deviations = {key.gap.pair: y for key, y in multipliers.items() if key.plan == plan}
            yield from ((Gap(e, pair), y) for pair, y in deviations.items())
            for pair, flow in plan_flows(self.exact.plans[plan], deviations):
                if flow > 0 or self.exact.rule.sets[e].gap_relation(pair) == "=":
                    yield Gap(e, pair), flow

    def has_ties(self, keys: Sequence[Deviation]) -> bool:
        return any(
            self.exact.relation(key) == "=" and not self.exact.is_idle(self.exact.plans[key.plan], key.gap.pair)
            for key in keys
        )

    def penalized_unknowns(self) -> list[int]:
        space = self.exact.rule.space
        steps = ((good.mdp, pair) for good in self.exact.rule.sets for pairs in good.used.values() for pair in pairs)
        collected = {space.entry(pair, t) for mdp, pair in steps for t in mdp.successors[pair]}
        return [] if space.columns else [j for j in range(space.size) if j not in collected]

    def _computed(self, keys: Sequence[Deviation]) -> "csr_array":
        import numpy as np
        from scipy.sparse import csr_array

        from rewardsmith.reductions.float_forms import action_gaps

        for plan in {key.plan for key in keys if key not in self._known_rows}:
            fresh = [key for key in keys if key.plan == plan and key not in self._known_rows]
            self._known_rows |= zip(
                fresh, action_gaps(self.exact.rule.space, self.exact.plans[plan], [key.gap.pair for key in fresh])
            )
        return csr_array(np.array([self._known_rows[key] for key in keys]))
