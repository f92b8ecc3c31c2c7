"""From a formula of LTLf to the least automaton that tells when some part of a run, from its start, satisfies it.

The method is progression (Bacchus and Kabanza, "Using Temporal Logics to Express Search Control Knowledge for
Planning"). A state is what the rest of the run still has to satisfy. Letters are never listed: a formula's step is a
decision diagram, whose leaves say whether the formula holds if the run stops here, and what is left if it goes on.
"""

import heapq
from collections import Counter
from functools import reduce
from typing import NamedTuple

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError
from rewardsmith.core.logic.diagrams import Diagrams
from rewardsmith.core.logic.formula import FALSE, TRUE, Expression
from rewardsmith.tasks.stages.automaton import ENDINGS, FAILURE, SUCCESS, Automaton, hopeful_phases, stage_name

Duty = frozenset[frozenset[int]]  # Ways to satisfy what is left. Each is a set of subformulas, by number.

_DUAL = {"&": "|", "|": "&", "X": "WX", "WX": "X", "U": "R", "R": "U"}
_NOTHING_LEFT: Duty = frozenset([frozenset()])
_NO_WAY: Duty = frozenset()


class _Leaf(NamedTuple):
    holds_if_last: bool
    left: Duty


def _normal(formula: Expression, negated: bool = False) -> Expression:
    """Return the formula or its negation with ! only on atoms, and with F and G written by U and R."""
    operator, parts, _ = formula
    if operator == "!":
        return _normal(parts[0], not negated)
    if operator in ("F", "G"):
        return _normal(
            Expression("U", (TRUE, *parts)) if operator == "F" else Expression("R", (FALSE, *parts)), negated
        )
    if operator not in _DUAL:
        return Expression("!", (formula,)) if negated else formula
    return Expression(_DUAL[operator] if negated else operator, tuple(_normal(part, negated) for part in parts))


class _Progression:
    def __init__(self, diagrams: Diagrams) -> None:
        self._diagrams = diagrams
        self._numbers: dict[Expression, int] = {}
        self._formulas: list[Expression] = []
        self._steps: dict[Expression, int] = {}
        self._both = diagrams.combiner(lambda a, b: _Leaf(a[0] and b[0], self._conjunction(a[1], b[1])))
        self._either = diagrams.combiner(lambda a, b: _Leaf(a[0] or b[0], self._least(a[1] | b[1])))
        self._true = diagrams.leaf(_Leaf(True, _NOTHING_LEFT))
        self._false = diagrams.leaf(_Leaf(False, _NO_WAY))

    def _least(self, ways: Duty) -> Duty:
        """Return the ways that do not ask for all that another does, and more."""
        self._diagrams.spend(len(ways) ** 2 // 20)
        return frozenset(way for way in ways if not any(other < way for other in ways))

    def _conjunction(self, one: Duty, other: Duty) -> Duty:
        self._diagrams.spend(sum(map(len, one)) * len(other) // 4)
        return self._least(frozenset(a | b for a in one for b in other))

    def duty(self, formula: Expression) -> Duty:
        if (number := self._numbers.setdefault(formula, len(self._formulas))) == len(self._formulas):
            self._formulas.append(formula)
        return frozenset([frozenset([number])])

    def _later(self, formula: Expression, holds_if_last: bool) -> int:
        return self._diagrams.leaf(_Leaf(holds_if_last, self.duty(formula)))

    def _step(self, formula: Expression) -> int:
        if formula not in self._steps:
            self._steps[formula] = self._new_step(formula)
        return self._steps[formula]

    def _new_step(self, formula: Expression) -> int:
        operator, parts, _ = formula
        match operator:
            case "&":
                return reduce(self._both, map(self._step, parts), self._true)
            case "|":
                return reduce(self._either, map(self._step, parts), self._false)
            case "!":
                return self._diagrams.test(parts[0], self._true, self._false)
            case "X" | "WX":
                return self._later(parts[0], operator == "WX")
            case "U":
                return self._either(self._step(parts[1]), self._both(self._step(parts[0]), self._later(formula, False)))
            case "R":
                return self._both(self._step(parts[1]), self._either(self._step(parts[0]), self._later(formula, True)))
        return self._diagrams.test(formula, self._false, self._true)

    def step(self, duty: Duty) -> int:
        ways = (reduce(self._both, (self._step(self._formulas[k]) for k in sorted(way)), self._true) for way in duty)
        return reduce(self._either, ways, self._false)


def of_formula(formula: Expression, where: str) -> Automaton:
    diagrams = Diagrams(formula.atoms(), where)
    steps = _explored(diagrams, _normal(formula))
    hopeful = hopeful_phases(diagrams, steps)
    prune = diagrams.combiner(lambda phase: phase if phase in hopeful else FAILURE)
    steps = {phase: prune(diagram) for phase, diagram in steps.items() if phase in hopeful or phase == "0"}
    steps[FAILURE] = diagrams.leaf(FAILURE)
    first = diagrams.merged(steps, lambda phase: phase in ENDINGS and phase, lambda phase, first: first[phase])
    # Stages are numbered breadth first, with false before true, so that any construction names them alike.
    order = ["0"]
    for phase in order:
        following = dict.fromkeys(first[each] for each in diagrams.leaves(steps[phase]))
        order += [each for each in following if each not in order and each not in ENDINGS]
    names = {phase: stage_name(index) for index, phase in enumerate(order)} | {SUCCESS: SUCCESS, FAILURE: FAILURE}
    rename = diagrams.combiner(lambda phase: names[first[phase]])
    return _described(diagrams, {name: rename(steps[phase]) for phase, name in names.items()})


def _explored(diagrams: Diagrams, formula: Expression) -> dict[str, int]:
    """Return the step of each state that progression reaches. The first is called "0"."""
    progression = _Progression(diagrams)
    duties = [progression.duty(formula)]
    names = {duties[0]: "0"}

    def phase(leaf: _Leaf) -> str:
        if not leaf.holds_if_last and leaf.left not in names:
            if len(duties) >= limits.MEMORY_STATES:
                raise InputError(f"{diagrams.where}: its automaton is past the limit of {len(duties):,} states")
            names[leaf.left] = str(len(duties))
            duties.append(leaf.left)
        return SUCCESS if leaf.holds_if_last else names[leaf.left]

    named = diagrams.combiner(phase)
    return {names[duty]: named(progression.step(duty)) for duty in duties} | {SUCCESS: diagrams.leaf(SUCCESS)}


def _cheapest(edges: dict[str, dict[str, tuple[int, ...]]], origin: str) -> dict[str, tuple[int, ...]]:
    """Return the fewest labels on a path from the origin to each phase, by Dijkstra's algorithm."""
    found: dict[str, tuple[int, ...]] = {}
    waiting: list[tuple[int, tuple[int, ...], str]] = [(0, (), origin)]
    while waiting:
        _, labels, phase = heapq.heappop(waiting)
        if phase not in found:
            found[phase] = labels
            for following, more in edges.get(phase, {}).items():
                heapq.heappush(waiting, (len(labels) + len(more), labels + more, following))
    return found


def _described(diagrams: Diagrams, steps: dict[str, int]) -> Automaton:
    """Return the automaton in which a phase has come as far as it has lessened the fewest labels still to be seen."""
    start = stage_name(0)
    forward = {phase: diagrams.leaves(diagram) for phase, diagram in steps.items()}
    backward: dict[str, dict[str, tuple[int, ...]]] = {}
    for phase, edges in forward.items():
        for following, labels in edges.items():
            backward.setdefault(following, {})[phase] = labels
    left = {phase: len(labels) for phase, labels in _cheapest(backward, SUCCESS).items()}
    length = left.get(start, 0)
    words = {
        phase: f"after {' and '.join(diagrams.atoms[atom].name for atom in labels)}" if labels else "at first"
        for phase, labels in _cheapest(forward, start).items()
        if phase not in ENDINGS
    }
    counts = Counter(words.values())
    words = {phase: text if counts[text] == 1 else f"at {phase}" for phase, text in words.items()}
    return Automaton(diagrams, steps, start, {own: length - left.get(own, 0) for own in steps}, words | ENDINGS, length)
