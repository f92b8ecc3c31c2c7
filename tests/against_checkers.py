"""Exported proofs of random problems, and altered ones, against other people's checkers.

    python tests/against_checkers.py LRAT_CHECK VIPRCHK [PROOFS]

The checkers are `lrat-check` from marijnheule/drat-trim and `viprchk` from scipopt/vipr, built with -DNDEBUG. For
LRAT it is the formula that is altered, since `lrat-check` accepts a last step whose hints stop short of a conflict.
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from proof_readers import exportable, weakened, without_first_row


def accepts(checker, cnf, proof):
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, name): text for name, text in (("formula", cnf), ("proof", proof)) if text is not None}
        for path, text in files.items():
            path.write_text(text)
        done = subprocess.run([checker, *files], capture_output=True, text=True, timeout=60)
    return "c VERIFIED" in done.stdout if cnf else done.returncode == 0


def main(lrat_check, viprchk, count=500):
    if not (shutil.which(lrat_check) and shutil.which(viprchk)):
        return "give the two programs, as in: make checkers LRAT_CHECK=path/to/lrat-check VIPRCHK=path/to/viprchk"
    is_sound = True
    for kind, checker in (("LRAT", lrat_check), ("VIPR", viprchk)):
        every = (each for number in itertools.count() for each in exportable(kind == "LRAT", 200, number))
        accepted = rejected = 0
        for _, cnf, proof in itertools.islice((each for each in every if each[2] is not None), int(count)):
            accepted += accepts(checker, cnf, proof)
            rejected += not accepts(checker, *((weakened(cnf), proof) if cnf else (None, without_first_row(proof))))
        print(f"{kind}: of {count} proofs, {accepted} are accepted, and {rejected} rejected once altered")
        is_sound &= accepted == rejected == int(count)
    return not is_sound


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
