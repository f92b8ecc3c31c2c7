"""Random formulas of LTLf, as trees and as text, and their meaning straight from the definition."""

LABELS = "abc"
UNARY = ["!", "X", "WX", "F", "G"]
BINARY = ["&", "|", "->", "U", "R"]


def random_formula(rng, size):
    if size <= 1:
        return (rng.choice([*LABELS * 4, "true", "false"]),)
    if size == 2 or rng.random() < 0.45:
        return rng.choice(UNARY), random_formula(rng, size - 1)
    left = rng.randint(1, size - 2)
    return rng.choice(BINARY), random_formula(rng, left), random_formula(rng, size - 1 - left)


def written(formula, spelling=None):
    operator, *parts = formula
    operator = (spelling or {}).get(operator, operator)
    texts = [f"({written(part, spelling)})" for part in parts]
    return f" {operator} ".join(texts) if len(parts) == 2 else " ".join([operator, *texts])


def satisfies(trace, formula):
    operator, *parts = formula

    def at(place, part=0):
        return satisfies(trace[place:], parts[part])

    places = range(len(trace))
    meanings = {
        "true": lambda: True,
        "false": lambda: False,
        "!": lambda: not at(0),
        "&": lambda: at(0) and at(0, 1),
        "|": lambda: at(0) or at(0, 1),
        "->": lambda: not at(0) or at(0, 1),
        "X": lambda: len(trace) > 1 and at(1),
        "WX": lambda: len(trace) == 1 or at(1),
        "F": lambda: any(map(at, places)),
        "G": lambda: all(map(at, places)),
        "U": lambda: any(at(end, 1) and all(map(at, range(end))) for end in places),
        "R": lambda: all(at(end, 1) or any(map(at, range(end))) for end in places),
    }
    return meanings[operator]() if operator in meanings else operator in trace[0]
