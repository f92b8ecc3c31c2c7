"""The translation of 2,000 random formulas against Spot's, on traces of any length: against_spot.py SPOTS_PYTHON.

Spot lives in an environment of its own, so this script runs itself there to get Spot's automata as tables.
"""

import json
import subprocess
import sys
from itertools import product
from random import Random

from formulas import LABELS, random_formula, written

COUNT = 2_000
LETTERS = [{label for label, on in zip(LABELS, bits) if on} for bits in product((0, 1), repeat=len(LABELS))]
SPOTS_WORDS = {"X": "X[!]", "WX": "X"}  # Its plain X is the weak one.


def spots_table(text):
    """The start, the accepting states, and each state's successors for each letter."""
    import buddy
    import spot

    automaton = spot.to_finite(spot.from_ltlf(text).translate("buchi", "sbacc"))
    cubes = []
    for letter in LETTERS:
        cubes.append(buddy.bddtrue)
        for label in LABELS:
            cubes[-1] &= (buddy.bdd_ithvar if label in letter else buddy.bdd_nithvar)(automaton.register_ap(label))
    states = range(automaton.num_states())
    steps = [[[e.dst for e in automaton.out(s) if e.cond & cube != buddy.bddfalse] for cube in cubes] for s in states]
    return automaton.get_init_state_number(), [s for s in states if automaton.state_is_accepting(s)], steps


def agrees(text, start, accepting, steps):
    """Whether both first accept at the same step of every trace, and ours fails only where Spot's never can accept."""
    from rewardsmith.core.logic.formula import parse
    from rewardsmith.tasks.stages.translation import of_formula

    ours = of_formula(parse(text, "formula", temporal=True), "formula")
    letters = [{at for at, atom in enumerate(ours.diagrams.atoms) if atom.name in letter} for letter in LETTERS]
    order = [(ours.start, frozenset([start]))]
    for phase, states in order:
        for at, letter in enumerate(letters):
            pair = ours.after(phase, letter), frozenset(t for s in states for t in steps[s][at])
            if (pair[0] == "success") == pair[1].isdisjoint(accepting):
                return False
            order += [] if pair[0] == "success" or pair in order else [pair]
    return True


def main(spots_python):
    rng = Random(0)
    formulas = [random_formula(rng, rng.randint(3, 16)) for _ in range(COUNT)]
    asked = json.dumps([written(formula, SPOTS_WORDS) for formula in formulas])
    tables = json.loads(subprocess.check_output([spots_python, __file__], input=asked, text=True))
    different = [text for text, table in zip(map(written, formulas), tables, strict=True) if not agrees(text, *table)]
    print(*different, f"{COUNT - len(different):,} of {COUNT:,} formulas agree with Spot.", sep="\n")
    return bool(different)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else json.dump(list(map(spots_table, json.load(sys.stdin))), sys.stdout))
