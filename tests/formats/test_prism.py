"""PRISM models of our own, against Storm's exact engine."""

from fractions import Fraction

import pytest
from support import run

import rewardsmith
from rewardsmith import Environment, Goal, InputError, Problem, audit

stormpy = pytest.importorskip("stormpy")

GAMBLER = """\
// A gambler, who may bet boldly \N{EM DASH} or not.
mdp
const int N;
const double p;
module purse
  coins : [0..N] init 2;
  tired : bool init false;
  [bet] coins>0 & coins<N -> p : (coins'=coins+1) + 1-p : (coins'=coins-1);
  [bet] coins>1 & coins<N-1 -> p : (coins'=coins+2) + 1-p : (coins'=coins-2);
  [] coins>0 & coins<N & !tired -> 0.1 : (coins'=0) + 0.9 : (tired'=true);
endmodule
label "rich" = coins=N;
label "tired_out" = tired & coins=1;
rewards "effort"
  tired : 1/2;
  [bet] true : 1;
endrewards
"""
CONSTANTS = {"N": 6, "p": "2/5"}


@pytest.fixture
def gambler(tmp_path):
    (path := tmp_path / "gambler.nm").write_text(GAMBLER, encoding="utf-8-sig", newline="\r\n")
    return path


def test_the_chances_are_storms(gambler, tmp_path):
    world = Environment.from_prism(gambler, 0.9, CONSTANTS)
    (clean := tmp_path / "clean.nm").write_text(GAMBLER.partition("\n")[2])
    program, _ = stormpy.instantiate_constants(stormpy.parse_prism_program(clean), "N=6,p=2/5")
    built = stormpy.build_model[stormpy.Rational](program)
    found = audit(Problem(world, Goal("rich", "tired_out")), {"table": {}})
    for way, ours in (("min", found.chance), ("max", found.best_chance)):
        (query,) = stormpy.parse_properties(f'P{way}=? [!"tired_out" U "rich"]', program)
        assert ours == Fraction(str(stormpy.model_checking(built, query)[built.initial_states[0]]).split()[0])
    assert len(world.states) == built.nr_states
    assert world.transitions["coins=2,tired=true"].keys() == {"bet#0", "bet#1"}
    assert world.transitions["coins=6,tired=true"] == {}
    assert world.terms["effort"]("coins=2,tired=true", "bet#1") == Fraction(3, 2)


def test_a_problem_names_its_model_from_its_own_folder_and_no_output_replaces_that(gambler, tmp_path):
    problem = tmp_path / "problem.yaml"
    problem.write_text(
        "environment: {prism: gambler.nm, constants: {N: 4, p: 0.5}, discount: 0.9}\ntask: {type: goal, reach: rich}"
    )
    loaded = rewardsmith.load(problem)
    assert Problem.from_dict(loaded.to_dict()) == loaded
    done = run("design", problem, "-o", gambler)
    assert (done.returncode, done.stdout, "would replace the input" in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("old", "new", "constants", "words"),
    [
        ("endmodule", "end module", CONSTANTS, "11"),
        ("", "", {"N": 6}, "give `constants` for p"),
        ("", "", CONSTANTS | {"M": 1}, "M"),
        ("", "", CONSTANTS | {"N": "six"}, "constants.N"),
        ("0.9 :", "0.8 :", CONSTANTS, "sum to one"),
        ("coins<N-1", "coins<N", CONSTANTS, "out-of-bounds"),
        ("1/2", "1/(coins-1)", CONSTANTS, "zero"),
        ("mdp", "ctmc", CONSTANTS, "CTMC"),
    ],
)
def test_an_error_in_a_model_names_the_place(gambler, old, new, constants, words):
    gambler.write_text(GAMBLER.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=words):
        Environment.from_prism(gambler, 0.9, constants)
