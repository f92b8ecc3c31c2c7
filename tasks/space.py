"""A reward class laid over environments.

An *entry* is a cell of the reward table that some step can pay. The *unknowns* are the entries themselves, or
the weights of the features. A vector of visit counts maps to a linear form in the unknowns.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from rewardsmith.core.domain import Domain
from rewardsmith.core.errors import InputError, listing, unknown
from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector, combine, weighted_sum, without_zeros
from rewardsmith.mdp.process import Mdp
from rewardsmith.tasks.rewards import Reward, RewardClass, Table, flattened
from rewardsmith.tasks.unknowns import Unknowns, Weights


class RewardSpace(Unknowns):
    def __init__(self, mdps: Sequence[Mdp], rewards: RewardClass) -> None:
        super().__init__(list(rewards.features or ()))
        self.mdps = mdps
        self.numbering = mdps[0].numbering
        self.of = rewards.of
        self.on_arrival = self.of in ("next_state", "transition")
        self.notes: list[str] = []
        self._keys = self._payable()
        self._entry: Any = self._keys if isinstance(self._keys, range) else {k: i for i, k in enumerate(self._keys)}
        self.features: list[Vector] | None = None  # For each entry, its form in the weights.
        if rewards.features is not None:
            columns = [self.read(table, f"reward.features.{key}") for key, table in rewards.features.items()]
            self.features = [Vector.of(enumerate(row)) for row in zip(*columns)]
        self.size = len(self.feature_names or self._keys)
        self.domains = self._domains(rewards)
        self.finite = rewards.values is not None

    def _payable(self) -> Sequence[Any]:
        match self.of:
            case "state":
                return [s for s, options in enumerate(self.numbering.options) if options]
            case "next_state":
                return sorted({t for mdp in self.mdps for move in mdp.moves for t in move.outcomes})
            case "transition":
                return sorted({(k, t) for mdp in self.mdps for k, move in enumerate(mdp.moves) for t in move.outcomes})
        return range(len(self.numbering.state_of))

    def _domains(self, rewards: RewardClass) -> list[Domain]:
        base = Domain(values=rewards.values)
        bounds = rewards.bounds
        if bounds is None:
            return [base] * self.size
        if isinstance(bounds, tuple):
            domains = [base.within(*bounds)] * self.size
        else:
            domains = [base] * self.size
            for key, pair in bounds.items():
                domains[self.feature(key, "reward.bounds")] = base.within(*pair)
        if any(domain.empty for domain in domains):
            raise InputError("reward.bounds: none of `values` lies within them; widen the bounds or add a value")
        return domains

    def feature(self, name: str, where: str) -> int:
        if name not in (names := self.feature_names):
            raise unknown(where, "feature", name, names)
        return names.index(name)

    def entry(self, pair: int, next_state: int) -> int:
        """The entry that a possible step pays."""
        return self._entry[self._key(pair, next_state)]  # type: ignore[no-any-return]

    def _key(self, pair: int, next_state: int) -> object:
        match self.of:
            case "state_action":
                return pair
            case "state":
                return self.numbering.state_of[pair]
            case "next_state":
                return next_state
        return pair, next_state

    @cached_property
    def paths(self) -> list[tuple[str, ...]]:
        """Each entry's place in a table."""
        states = self.numbering.states
        state_of = self.numbering.state_of
        action_of = self.numbering.action_of
        match self.of:
            case "state_action":
                return [(states[s], action) for s, action in zip(state_of, action_of)]
            case "transition":
                return [(states[state_of[k]], action_of[k], states[t]) for k, t in self._keys]
        return [(states[s],) for s in self._keys]

    @property
    def description(self) -> str:
        return super().description if self.feature_names else f"reward of {self.of}"

    def label(self, j: int) -> str:
        return self.feature_names[j] if self.feature_names else f"R({', '.join(self.paths[j])})"

    def terms(self, name: str, where: str) -> list[int]:
        """The unknowns that go by a name: a feature, an entry as R(s, a) or s.a, or all the entries of a state."""
        if self.feature_names:
            return [self.feature(name, where)]
        if name not in self._by_name:
            raise unknown(where, "entry", name, self._by_name)
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        names: dict[str, list[int]] = {}
        for j, path in enumerate(self.paths):
            for name in (self.label(j), *(".".join(path[:depth]) for depth in range(1, len(path) + 1))):
                names.setdefault(name, []).append(j)
        return names

    def read(self, table: Table, where: str) -> list[Fraction]:
        """A table as a list of entries."""
        entries = [ZERO] * len(self._keys)
        unpaid = []
        numbering = self.numbering
        for path, value in flattened(table):
            s = numbering.state(path[0], where)
            key: object = s
            if len(path) > 1:
                key = pair = numbering.pair(s, path[1], f"{where}.{path[0]}")
                if len(path) > 2:
                    key = pair, numbering.state(path[2], f"{where}.{path[0]}.{path[1]}")
            if key in self._entry:
                entries[self._entry[key]] = value
            elif value:
                unpaid.append(".".join(path))
        if unpaid:
            hint = "; to pay on arrival, use `of: next_state`" if self.of == "state" else ""
            self.notes.append(f"{where}: no step pays {listing(unpaid, 3)}{hint}")
        return entries

    def entries(self, weights: Weights) -> Sequence[Fraction]:
        return weights if self.features is None else [form.dot(weights) for form in self.features]

    def pay(self, mdp: Mdp, entries: Sequence[Fraction]) -> Sequence[Fraction]:
        """The expected reward of each pair."""
        entry = self._entry
        match self.of:
            case "state_action":
                return entries
            case "state":
                return [entries[entry[s]] for s in self.numbering.state_of]
            case "next_state":
                return [weighted_sum(w, [entries[entry[t]] for t in to], total) for to, w, total in mdp.moves]
        moves = enumerate(mdp.moves)
        return [weighted_sum(w, [entries[entry[k, t]] for t in to], total) for k, (to, w, total) in moves]

    def form(self, mdp: Mdp, visits: Vector) -> Vector:
        """The reward collected by these counts of pairs, as a form in the unknowns."""
        if self.of == "state_action":
            return self.of_entries(visits)
        if self.of == "state":
            counts: dict[int, int] = {}
            for pair, count in visits.entries.items():
                j = self._entry[self.numbering.state_of[pair]]
                counts[j] = counts.get(j, 0) + count
            return self.of_entries(Vector(without_zeros(counts), visits.denominator))
        terms = []
        for pair, count in visits.entries.items():
            outcomes, weights, total = mdp.moves[pair]
            terms.append((count, Vector({self.entry(pair, t): w for t, w in zip(outcomes, weights)}, total)))
        return self.of_entries(combine(terms, visits.denominator))

    def of_entries(self, counts: Vector) -> Vector:
        """The reward collected by these counts of entries, as a form in the unknowns."""
        if self.features is None:
            return counts
        return combine([(count, self.features[i]) for i, count in counts.entries.items()], counts.denominator)

    def imitation(self, other: "RewardSpace", entries: Sequence[Fraction]) -> list[Fraction]:
        """Our entries, each set to what some step that pays it gets from the other space's."""
        ours = [ZERO] * len(self._keys)
        for mdp in self.mdps:
            for pair, move in enumerate(mdp.moves):
                for t in move.outcomes:
                    ours[self.entry(pair, t)] = entries[other.entry(pair, t)]
        return ours

    def reward(self, weights: Weights) -> Reward:
        table: dict[str, Any] = {}
        for path, value in zip(self.paths, self.entries(weights)):
            level = table
            for key in path[:-1]:
                level = level.setdefault(key, {})
            level[path[-1]] = value
        return Reward(self.of, table, dict(zip(self.feature_names, weights)) if self.feature_names else None)

    def locate(self, reward: Reward, where: str = "reward") -> tuple["RewardSpace", Weights]:
        """A reward as a point: of this space if it has weights over our features, else of a plain one of its own."""
        if reward.weights is not None and self.feature_names:
            weights = [ZERO] * self.size
            for key, weight in reward.weights.items():
                weights[self.feature(key, f"{where}.weights")] = weight
            if reward.table is not None and (
                reward.of != self.of or self.read(reward.table, f"{where}.table") != self.entries(weights)
            ):
                raise InputError(f"{where}: the table is not what the weights give; keep only the one you mean")
            return self, weights
        if reward.table is None or reward.of is None:
            raise InputError(f"{where}.weights: the problem has no features to weigh; give `of` and a `table`")
        own = RewardSpace(self.mdps, RewardClass(reward.of))
        return own, own.read(reward.table, f"{where}.table")
