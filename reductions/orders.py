"""Orders: one row for each comparison, the difference of two discounted visit vectors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.core.domain import Relation
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.certificates import Breach, Fact, Ordered
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.tasks.evaluation import FLOATS_FROM, Chain
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import PolicyRanking, TrajectoryRanking, discounted_counts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MANY = 200  # Comparisons of trajectories. With fewer, exact rows cost less than importing SciPy.


class OrderReduction(Reduction[Ordered]):
    def __init__(self, model: Model, rule: PolicyRanking | TrajectoryRanking) -> None:
        super().__init__(model)
        self.rule = rule
        self._values: dict[tuple[int, str], Vector] = {}

    def seeds(self) -> list[Ordered]:
        discounts = [mdp.discount for mdp in self.model.mdps]
        # A trajectory's return depends on the environment only through its discount.
        distinct = [
            e for e, g in enumerate(discounts) if isinstance(self.rule, PolicyRanking) or discounts.index(g) == e
        ]
        return list({Ordered(e, *comparison[:3]): None for e in distinct for comparison in self.rule.comparisons})

    def cuts(self, breach: Breach) -> list[Ordered]:
        return [breach.fact] if isinstance(breach.fact, Ordered) else []

    def relation(self, key: Ordered) -> Relation:
        return key.relation

    def fact(self, key: Ordered) -> Fact:
        return key

    def _derive(self, key: Ordered) -> Vector:
        return self._value(key.environment, key.better).minus(self._value(key.environment, key.worse))

    def _value(self, e: int, name: str) -> Vector:
        if (e, name) not in self._values:
            mdp = self.model.mdps[e]
            if isinstance(self.rule, PolicyRanking):
                self._values[e, name] = self.space.form(mdp, Chain(mdp, self.rule.policies[e][name]).occupancy())
            else:
                self._values[e, name] = self.space.of_entries(discounted_counts(self.rule.steps[name], mdp.discount))
        return self._values[e, name]

    def sketch(self, keys: Sequence[Ordered]) -> "csr_array | None":
        rule = self.rule
        if isinstance(rule, PolicyRanking):
            if all(len(policy) < FLOATS_FROM for policies in rule.policies for policy in policies.values()):
                return None
        elif len(keys) < _MANY:
            return None
        from scipy.sparse import csr_array, vstack

        from rewardsmith.reductions.sketches import policy_values, trajectory_values

        blocks, place = [], dict[tuple[int, str], int]()
        for e, mdp in enumerate(self.model.mdps):
            names = {name: None for key in keys if key.environment == e for name in (key.better, key.worse)}
            place |= {(e, name): at for at, name in enumerate(names, len(place))}
            if isinstance(rule, PolicyRanking):
                blocks.append(policy_values(self.space, mdp, [rule.policies[e][name] for name in names]))
            else:
                blocks.append(trajectory_values(self.space, float(mdp.discount), [rule.steps[name] for name in names]))
        values = csr_array(vstack(blocks, format="csr"))
        better = values[[place[key.environment, key.better] for key in keys]]
        return csr_array(better - values[[place[key.environment, key.worse] for key in keys]])
