"""The product of environments with a goal's automaton, and perhaps a reward machine, on which the goal is a plain one.

Its states are *nodes*. Only those are made that the start leads to, in any of the environments, since all must share
one numbering. Each node knows the user's state that it stands for, so messages never show the product.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.logic.formula import Expression
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.graph.end_components import with_endless_policies_set_aside
from rewardsmith.mdp.indexing import Numbering, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.label_machine import ENDED, LabelMachine, Machine
from rewardsmith.rewards.labels import Vocabulary
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.tasks.stages.automaton import FAILURE, LAP, SUCCESS, Automaton
from rewardsmith.tasks.stages.places import letters_of


class Node(NamedTuple):
    """A `state` of the environment, with the goal's `phase` after reading it, and the `memory` of any machine."""

    state: int
    phase: str
    memory: Hashable = None


class ProductNumbering(Numbering):
    """The numbering of some `nodes`. Those that are `stopped` have no actions. `base_pair` maps pairs back."""

    def __init__(self, base: Numbering, nodes: Sequence[Node], automaton: Automaton, stopped: Sequence[str]) -> None:
        offered = [{} if node.phase in stopped else base.pairs[node.state] for node in nodes]
        names = [f"{base.states[s]} @ {phase}" + ("" if m is None else f" @ {m}") for s, phase, m in nodes]
        if len(set(names)) < len(names):
            raise InputError(
                "machine: its memories cannot be told apart from the states; leave ' @ ' out of their names"
            )
        super().__init__(dict(zip(names, offered)))
        self.base = base
        self.nodes = nodes
        self.base_pair = [pair for own in offered for pair in own.values()]
        self.action_words = base.action_words
        self._words = automaton.words

    def stage_words(self, s: int) -> str:
        return self._words[self.nodes[s].phase]

    def short_state(self, s: int) -> str:
        return self.base.states[self.nodes[s].state]

    def shown_state(self, s: int) -> str:
        shown = self.base.shown_state(self.nodes[s].state)
        return f"{shown} [{words}]" if (words := self.stage_words(s)) else shown

    def loop_names(self, policy: Policy) -> dict[str, str]:
        own = {self.short_state(s): self.action_of[policy[s]] for s in sorted(policy)}
        return own if len(own) == len(policy) else self.names(policy)


class Product(NamedTuple):
    """`mdps` has each environment's product. `machine_pays` has what any machine pays for a pair and a next node."""

    automaton: Automaton
    numbering: ProductNumbering
    mdps: Sequence[Mdp]
    machine_pays: Mapping[tuple[int, int], Fraction]

    def ends_in(self, node: int) -> bool:
        """Return whether the user's episode ends there, and not merely the product."""
        return not self.numbering.base.options[self.numbering.nodes[node].state]

    def _where(self, is_wanted: Callable[[int, str], bool]) -> frozenset[int]:
        return frozenset(at for at, node in enumerate(self.numbering.nodes) if is_wanted(at, node.phase))

    @property
    def won(self) -> frozenset[int]:
        return self._where(lambda _, phase: phase == SUCCESS)

    @property
    def laps(self) -> frozenset[int]:
        return self._where(lambda _, phase: phase == LAP)

    @property
    def lost(self) -> frozenset[int]:
        ending_loses = not self.automaton.is_safety
        return self._where(lambda at, own: own == FAILURE or (ending_loses and own != SUCCESS and self.ends_in(at)))


class _Follower:
    """This follows a machine of either form, or none, by index."""

    def __init__(self, machine: Machine | None, home: RewardSpace) -> None:
        self._machine = machine
        self._numbering = home.numbering
        self._labels: list[list[frozenset[str]]] = []
        if isinstance(machine, LabelMachine):
            self._labels = [self._holding(machine, own) for own in home.vocabularies]
            self._step = cache(machine.step)
        # Where labels differ, one step might pay differently in two environments. A memory then keeps to its own.
        self._is_tagged = any(own != self._labels[0] for own in self._labels)

    def _holding(self, machine: LabelMachine, vocabulary: Vocabulary) -> list[frozenset[str]]:
        names = [name for name in machine._labels if name != ENDED or ENDED in vocabulary.labels]
        atoms = [Expression("label", name=name) for name in names]
        letters = letters_of(atoms, vocabulary, self._numbering, "machine.edges")
        ending = frozenset([] if ENDED in vocabulary.labels else [ENDED])
        return [
            frozenset(names[at] for at in letter) | (frozenset() if options else ending)
            for letter, options in zip(letters, self._numbering.options)
        ]

    def first(self, e: int, s: int) -> Hashable:
        if not isinstance(self._machine, LabelMachine):
            return None if self._machine is None else self._machine.start
        memory = self._step(self._machine.start, self._labels[e][s]).next
        return (e, memory) if self._is_tagged else memory

    def step(self, memory: Any, pair: int, t: int) -> tuple[Hashable, Fraction]:
        if not isinstance(self._machine, LabelMachine):
            return (None, ZERO) if self._machine is None else self._machine.step(memory, *self._numbering.path(pair))
        e, own = memory if self._is_tagged else (0, memory)
        following, paid = self._step(own, self._labels[e][t])
        return (e, following) if self._is_tagged else following, paid


def product_of(home: RewardSpace, automaton: Automaton, machine: Machine | None, stops: bool) -> Product:
    """Return the product. If nothing is paid once a run has succeeded or failed, it `stops` there."""
    base = home.numbering
    diagrams = automaton.diagrams
    letters = [letters_of(diagrams.atoms, own, base, diagrams.where) for own in home.vocabularies]
    follower = _Follower(machine, home)
    after = cache(automaton.after)
    stopped = (SUCCESS, FAILURE) if stops else ()
    nodes: list[Node] = []
    numbers: dict[Node, int] = {}

    def number(node: Node) -> int:
        if (at := numbers.setdefault(node, len(nodes))) == len(nodes):
            nodes.append(node)
        return at

    starts = []
    for e, mdp in enumerate(home.mdps):
        firsts = (Node(s, after(automaton.start, letters[e][s]), follower.first(e, s)) for s in mdp.start.outcomes)
        starts.append(mdp.start._replace(outcomes=tuple(map(number, firsts))))
    moves: list[list[Distribution]] = [[] for _ in home.mdps]
    machine_pays = {}
    for s, phase, memory in nodes:
        checkpoint()
        if len(nodes) > limits.PRODUCT_STATES:
            raise InputError(f"task: with its stages, it has more than the limit of {limits.PRODUCT_STATES:,} states")
        for pair in () if phase in stopped else base.options[s]:
            for own, mdp, labels in zip(moves, home.mdps, letters):
                outcomes = []
                for t in (row := mdp.moves[pair]).outcomes:
                    following, paid = follower.step(memory, pair, t)
                    outcomes.append(number(Node(t, after(phase, labels[t]), following)))
                    if paid:
                        machine_pays[len(own), outcomes[-1]] = paid
                own.append(Distribution(tuple(outcomes), row.weights, row.total))
    numbering = ProductNumbering(base, nodes, automaton, stopped)
    mdps = (Mdp(numbering, own, start, mdp.discount) for own, start, mdp in zip(moves, starts, home.mdps))
    return Product(automaton, numbering, list(map(with_endless_policies_set_aside, mdps)), machine_pays)
