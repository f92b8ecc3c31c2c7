import json
from pathlib import Path

import pytest
from proof_readers import exportable, lrat_holds, vipr_holds, without_first_row, without_last_hint
from support import EXAMPLES

from rewardsmith import Formula, design, reduce


@pytest.mark.parametrize("finite", [False, True])
def test_a_proof_is_exported_exactly_when_there_is_no_reward_and_it_holds(finite):
    proofs = 0
    for problem, cnf, proof in exportable(finite, 50):
        assert (proof is None) == (design(problem).status == "realizable")
        if proof is not None and finite:
            assert lrat_holds(cnf, proof) and not lrat_holds(cnf, without_last_hint(proof))
        elif proof is not None:
            assert vipr_holds(proof) and not vipr_holds(without_first_row(proof))
        proofs += proof is not None
    assert proofs > 10


@pytest.mark.whole
def test_the_command_writes_both_files_or_neither(program):
    for name, clauses in (("no", [[1], [-1]]), ("yes", [[1]])):
        Path(f"{name}.json").write_text(json.dumps(reduce(Formula(clauses)).problem.to_dict()))
    done = program("export", "no.json", "--to", "cnf", "--proof", "no.lrat")
    assert done.stdout == program("export", "no.json", "--to", "cnf").stdout
    assert done.returncode == 0 and lrat_holds(done.stdout, Path("no.lrat").read_text())
    assert vipr_holds(program("export", EXAMPLES / "xor.yaml", "--to", "vipr").stdout)
    for arguments in (["yes.json", "--to", "cnf", "--proof", "yes.lrat"], [EXAMPLES / "commute.yaml", "--to", "vipr"]):
        done = program("export", *arguments)
        assert (done.returncode, done.stdout) == (1, "") and "realizable" in done.stderr
    assert not Path("yes.lrat").exists()


@pytest.mark.whole
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("lake-goal.yaml --to vipr", "a goal"),
        ("xor.yaml --to cnf --proof p", "finite `values`"),
        ("xor.yaml --to lp --proof p", "goes with --to cnf"),
    ],
)
def test_anything_else_is_refused_by_name(program, arguments, words):
    file, *options = arguments.split()
    done = program("export", EXAMPLES / file, *options)
    assert done.returncode == 2 and words in done.stderr
