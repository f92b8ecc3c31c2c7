"""The reading of formulas, and their automata, against the meaning of LTLf on all short traces."""

from itertools import product
from random import Random

import pytest
from formulas import LABELS, random_formula, satisfies, written
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import InputError
from rewardsmith.core.logic.formula import parse
from rewardsmith.proofs.plain import temporal
from rewardsmith.tasks.stages.translation import of_formula

LETTERS = temporal.letters(LABELS)


def translated(text):
    return of_formula(parse(text, "task.formula", temporal=True), "task.formula")


def after(automaton, phase, letter):
    return automaton.after(phase, {at for at, atom in enumerate(automaton.diagrams.atoms) if atom.name in letter})


@given(st.integers(0, 10**6))
def test_the_automaton_succeeds_as_soon_as_some_part_of_the_trace_satisfies_the_formula(seed):
    rng = Random(seed)
    formula = random_formula(rng, rng.randint(2, 10))
    automaton = translated(written(formula))
    for trace in product(LETTERS, repeat=3):
        phase, is_met = automaton.start, False
        for length, letter in enumerate(trace, 1):
            phase, is_met = after(automaton, phase, letter), is_met or satisfies(trace[:length], formula)
            assert (phase == "success") == is_met


@given(st.integers(0, 10**6))
def test_the_plain_checker_makes_the_same_automaton_by_other_means(seed):
    rng = Random(seed)
    text = written(random_formula(rng, rng.randint(2, 12)))
    ours, plain = translated(text), temporal.automaton(temporal.parsed(text, temporal=True))
    assert {phase: {x: after(ours, phase, x) for x in plain["success"]} for phase in ours.steps} == plain


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a U b U c", "a U (b U c)"),
        ("a R b U c", "a R (b U c)"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("!a U b & c | a -> b", "((((!a) U b) & c) | a) -> b"),
        ("F a U G b", "(F a) U (G b)"),
        ("X!a&WX(b)", "(X (!a)) & (WX b)"),
        ('F "G" & "a b"->c', '((F ("G")) & ("a b")) -> c'),
    ],
)
def test_operators_bind_and_group_as_the_manual_says(text, meant):
    assert parse(text, "f", temporal=True) == parse(meant, "f", temporal=True)
    assert temporal.parsed(text, temporal=True) == temporal.parsed(meant, temporal=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("F (a & )", "position 8 .* expected a label"),
        ("F (a & b", r"position 9 .* expected '\)', not the end"),
        ("a b", "position 3 .* not 'b'"),
        ("a && b", "position 4"),
        ('F "a', "position 3 .* never closed"),
        ("U a", "position 1"),
        ("", "position 1"),
        ("(" * 500 + "a" + ")" * 500, "nested past the limit"),
        (" & ".join(f"F a{k}" for k in range(30)), "past the limit"),
        ("F (a & " + "X " * 30 + "b)", "past the limit"),
        (" | ".join(f"a{k}" for k in range(300)), "which is the limit"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.whole
def test_a_mistake_gets_its_position_and_too_much_is_refused(text, words):
    with pytest.raises(InputError, match=f"task.formula: .*{words}"):
        translated(text)
