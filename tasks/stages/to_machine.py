"""From weights on a goal's own terms to a small machine over labels that pays the same."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.logic.diagrams import Letter
from rewardsmith.core.logic.formula import FALSE, Expression
from rewardsmith.rewards.label_machine import ENDED, LabelMachine
from rewardsmith.tasks.stages.automaton import FAILURE, SUCCESS, Automaton

ENDS = Expression("label", name=ENDED)
FEW_LABELS = 5  # Labels. With no more, a machine is right for every set of them.
_FIRST = {SUCCESS: 2, FAILURE: 1}


def machine_of(
    automaton: Automaton, weights: Mapping[str, Fraction], each_step: Fraction, can_end: bool, seen: Iterable[Letter]
) -> LabelMachine:
    """Return the machine that pays these weights of the terms, and `each_step` besides.

    It reads `ended` only if episodes `can_end`. With many labels, most sets of them never occur and would each need an
    edge. The machine is then right only for single labels and for the sets that are `seen`.
    """
    diagrams, phases = automaton.diagrams.with_atom(ENDS, automaton.steps)
    ends = diagrams.of_boolean(ENDS if can_end else FALSE)
    count = len(automaton.diagrams.atoms)
    matters = diagrams.leaf(True)
    if count > FEW_LABELS:
        matters = diagrams.of_letters({*seen, frozenset(), *(frozenset([atom]) for atom in range(count))}, count)

    def edge(before: str, after: str, ends: bool, matters: bool) -> tuple[str, Fraction] | None:
        def total(ends: bool) -> Fraction:
            paid = automaton.paid(before, after, ends)
            return each_step + sum(weight * getattr(paid, term) for term, weight in weights.items())

        if not matters:
            return None
        if total(ends) == total(False):  # An ending that changes no reward needs no edge.
            return after, total(ends)
        return FAILURE if automaton.paid(before, after, ends).failure else SUCCESS, total(ends)

    phases.setdefault(SUCCESS, diagrams.leaf(SUCCESS))
    steps = {own: diagrams.combiner(partial(edge, own))(diagram, ends, matters) for own, diagram in phases.items()}
    first = diagrams.merged(
        steps,
        lambda own: own if own in _FIRST else automaton.measure[own],
        lambda leaf, to: leaf and (to[leaf[0]], leaf[1]),
    )
    rename = diagrams.combiner(lambda leaf: leaf and (first[leaf[0]], leaf[1]))
    order = [first[automaton.start]]
    edges: list[dict[str, Any]] = []
    for memory in order:
        diagram = rename(steps[memory])
        needs = {leaf: labels for leaf, labels in diagrams.leaves(diagram).items() if leaf}
        taken: list[tuple[str, Fraction] | None] = [None]
        # Endings and edges that need many labels come first, so that later ones need not rule them out.
        for to, paid in sorted(needs, key=lambda leaf: (not needs[leaf], -_FIRST.get(leaf[0], 0), -len(needs[leaf]))):
            if (to, paid) != (memory, ZERO):
                when = diagrams.text(diagrams.guard(diagram, (to, paid), spare=taken))
                edges.append({"from": memory, "when": when, "to": to, "reward": paid})
                taken.append((to, paid))
            order += [] if to in order else [to]
    return LabelMachine(order[0], sorted(edges, key=lambda edge: list(phases).index(edge["from"])))
