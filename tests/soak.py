"""Seeded random problems of every task, class, objective and backend, against the brute force and both checkers.

    python tests/soak.py [PROBLEMS [JOBS]]

Finished batches are kept in build/soak.journal, so a run can be stopped and resumed. Delete it to begin again. Each
disagreement is printed with its problem as JSON.
"""

import json
import random
import sys
import traceback
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from oracle import Oracle
from samples import KINDS, forged
from support import saved, with_floats

from rewardsmith import InputError, audit, design, repair
from rewardsmith._checking.verify import recheck
from rewardsmith._jobs import Failure, run_batch
from rewardsmith.testing import brute_force, problems

BATCH = 200
JOBS = [{}] * 4 + [{"objective": name} for name in ("margin", "action-gap", "sparse")]
JOBS += [{"memory": True}, {"drop_conflicts": True}, {"ranges": True}, {"norm": "l1"}, {"norm": "max"}]
ANY_PROBLEM = st.tuples(st.sampled_from(KINDS), st.integers(0, 2), st.integers(0, 3)).flatmap(
    lambda drawn: problems([drawn[0]], finite=drawn[1] == 2, loops=drawn[2] == 3)
)


def finding(problem, result, plain):
    with suppress(InputError):
        return recheck(problem, result, plain=plain).holds
    return "unreadable"


def solved(problem, guess, rng):
    backends = ["auto", "tree", "sat", "cpsat", "mip"] if problem.reward.values else ["auto"] * 3 + ["exact", "mip"]
    options = {"backend": rng.choice(backends), "time_limit": 20, **rng.choice(JOBS)}
    options |= {"tolerance": "1/100"} if rng.random() < 0.2 else {}
    with suppress(InputError):  # Not every task takes every option.
        return options, repair(problem, guess, **options) if "norm" in options else design(problem, **options)
    return {}, design(problem, time_limit=20)


def try_one(problem, rng, counts):
    oracle = Oracle(problem._normalized_dict())
    space = problem._space
    guess = space.reward([Fraction(rng.randint(-2, 2)) for _ in range(space.size)]).to_dict()
    assert audit(problem, guess).realizes == oracle.realizes(guess), f"the audit of {guess}"
    options, result = solved(problem, guess, rng)
    counts[str(result.status)] += 1
    if result.status == "unknown":
        return
    if result.reward is not None and not result.dropped:
        reward = result.reward.to_dict()
        assert oracle.realizes(reward) and oracle.loops_lose(reward), f"the reward, with {options}"
    elif result.status == "unrealizable":
        with suppress(InputError):  # It has too many cases.
            assert brute_force(problem) == "unrealizable", f"the no, with {options}"
            counts["no by brute force"] += 1
    document = saved(result)
    assert finding(problem, document, False) is finding(problem, document, True) is True, f"verify, with {options}"
    forgery = forged(document, [document], rng)
    main, plain = (finding(problem, forgery, plain) for plain in (False, True))
    assert main == plain, f"the checkers differ on {json.dumps(forgery)}"
    counts["forgeries rejected"] += main is not True


def batch(number):
    drawn = []

    @seed(number)
    @settings(
        max_examples=BATCH,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(ANY_PROBLEM)
    def collect(problem):
        drawn.append(problem)

    collect()
    counts = Counter(problems=len(drawn))
    faults = []
    for at, problem in enumerate(drawn):
        rng = random.Random(f"{number} {at}")
        try:
            with with_floats(rng.random() < 0.3):
                try_one(problem, rng, counts)
        except Exception:
            faults.append(f"batch {number}, problem {at}: {json.dumps(problem.to_dict())}\n{traceback.format_exc(-4)}")
    return {"counts": counts, "faults": faults}


def main(count=100_000, jobs=None):
    Path("build").mkdir(exist_ok=True)
    work = {str(number): [number] for number in range(-(-count // BATCH))}
    done = run_batch(batch, work, None, jobs, "build/soak.journal").values()
    faults = [fault for each in done for fault in ([each.reason] if isinstance(each, Failure) else each["faults"])]
    counts = sum((Counter(each["counts"]) for each in done if not isinstance(each, Failure)), Counter())
    print(*faults, *(f"{number:,} {what}" for what, number in counts.items()), f"{len(faults)} disagreements", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
