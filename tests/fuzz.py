"""Damaged inputs for the parsers that we wrote, under a cap on time and memory.

    python tests/fuzz.py [INPUTS [SEED]]

Each parser gets that many. Any outcome but a result or an `InputError` is a fault, and is printed with its input.
"""

import gzip
import random
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from rewardsmith import Environment, Goal, InputError, Problem, audit, load_cnf, machine_from_text, machine_to_text

SECONDS, BYTES = 20, 3 << 30
WORLD = Environment(
    {"s": {"go": "t", "stay": "s"}, "t": {"go": "u"}, "u": {"go": "s"}},
    "s",
    0.9,
    labels={"a": ["t"], "b": ["u"], "c": []},
)
ODDITIES = ["\0", "\r", "\n", "\t", " ", "\ufeff", "\u00b2", "\u0663", "\u2212", "\U0001f600", "\\", "'", '"', "#"]
ODDITIES += ["0", "-0", "-1", "1e999999", "nan", "inf", "1_0", "0x1", "9" * 30, "9" * 5000, "1/0", ".", "-", "(", ")"]

FORMULAS = ["G !c & F (a & F b)", '(!a U "b") -> X WX (a R true)', "F (a & X (b | !c)) | G (a -> X X b)"]
FORMULA_WORDS = ["!", "X ", "WX ", "F ", "G ", " U ", " R ", "&", "|", "->", "a", "b", "c", "true", "false"]
MACHINES = [
    "0 # initial state\n[2] # terminal state\n(0,0,'!a&!c',ConstantRewardFunction(0))\n"
    "(0,1,'a&!c',ConstantRewardFunction(0.5))\n(1,1,'!b',ConstantRewardFunction(-1))\n"
    "(1,2,'b|c&a',ConstantRewardFunction(1))\n"
]
MACHINE_WORDS = ["[", "]", ",", "&", "|", "!", "True", "False", "ConstantRewardFunction(", "lambda:", "**", "{", "a"]
CNFS = ["c a comment\np cnf 4 3\n1 -2 3 0\n-1 4\n 2 0 -3 -4 0\n%\n0\n", "p cnf 1 2\n1 0\n-1 0\n"]
CNF_WORDS = ["p cnf ", "p", "c ", "%", " 0\n", "1000000", "5000000", "+1"]


def read_formula(text, rng):
    audit(Problem(WORLD, Goal(formula=text)), {"of": "state", "table": {}})


def read_machine(text, rng):
    machine = machine_from_text(text)
    audit(Problem(WORLD, Goal(stages=["a", "b"])), machine)
    machine_to_text(machine)


def read_cnf(text, rng):
    content = text.encode(rng.choice(["utf-8"] * 8 + ["utf-16", "latin-1"]), "replace")
    if rng.random() < 0.2:
        content = bytearray(gzip.compress(content, mtime=0))
        content[rng.randrange(len(content))] ^= rng.choice([0, 1, 255])
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        load_cnf(file.name)


PARSERS = {
    "formula": (read_formula, FORMULAS, FORMULA_WORDS),
    "machine": (read_machine, MACHINES, MACHINE_WORDS),
    "DIMACS": (read_cnf, CNFS, CNF_WORDS),
}


def damaged(text, words, rng):
    """Return the text with a few pieces dropped, replaced, inserted, or repeated up to thousands of times."""
    for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
        begin = rng.randint(0, len(text))
        end = begin + rng.choice([0, 0, 1, 1, 2, 5, 12, 40])
        piece = rng.choice(["", text[begin:end], rng.choice(words), rng.choice(words), rng.choice(ODDITIES)])
        times = rng.choice([1] * 16 + [2, 3, 12, 40, 300, 4000])
        text = (text[:begin] + piece * times + text[end:])[:300_000]
    return text


def time_is_up(*_):
    raise KeyboardInterrupt(f"it took over {SECONDS} s")  # No handler of errors takes this for one of its own.


def main(count=20_000, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    signal.signal(signal.SIGALRM, time_is_up)
    faults = 0
    for name, (read, samples, words) in PARSERS.items():
        outcomes, slowest = Counter(), 0.0
        for at in range(count):
            rng = random.Random(f"{seed} {name} {at}")
            text, began = damaged(rng.choice(samples), words, rng), time.perf_counter()
            signal.alarm(SECONDS)
            try:
                read(text, rng)
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
            except (Exception, KeyboardInterrupt) as error:
                faults += 1
                print(f"{name} {at}: {error!r:.200} on {len(text)} characters, {text!r:.300}", flush=True)
            signal.alarm(0)
            slowest = max(slowest, time.perf_counter() - began)
        print(f"{name}: {outcomes['read']} read, {outcomes['refused']} refused, the slowest in {slowest:.1f} s")
    print(f"{faults} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
