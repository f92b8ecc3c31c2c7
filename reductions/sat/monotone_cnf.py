"""This module holds formulas in conjunctive normal form, and reduces them to monotone 3-SAT."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError

Clause = tuple[int, ...]
Assignment = Mapping[int, bool]


@dataclass(frozen=True, init=False)
class Formula:
    """A formula is a conjunction of clauses over the variables 1..variables, where -v is the negation of v."""

    clauses: tuple[Clause, ...]
    variables: int

    def __init__(self, clauses: Iterable[Iterable[int]], variables: int | None = None) -> None:
        given = tuple(map(tuple, clauses))
        literals = {literal for clause in given for literal in clause}
        if not all(isinstance(literal, Integral) and literal for literal in literals):
            raise InputError("formula: a literal is a whole number other than 0")
        largest = int(max(map(abs, literals), default=0))
        if (count := largest if variables is None else variables) < largest:
            raise InputError(f"formula: `variables` is {count:,}, but a clause has variable {largest:,}")
        vars(self).update(clauses=tuple(tuple(map(int, clause)) for clause in given), variables=count)

    def satisfied_by(self, assignment: Assignment) -> bool:
        """Return whether each clause has a true literal."""
        return all(_true(clause, assignment) for clause in self.clauses)


def _true(clause: Clause, assignment: Assignment) -> bool:
    return any(bool(assignment[abs(literal)]) == (literal > 0) for literal in clause)


class Monotone:
    """This holds a monotone `formula` that is satisfiable exactly when the `original` is.

    Each clause has three different variables, all plain or all negated. The original variables keep their numbers and
    their meaning. Long clauses are split; a negated literal in a mixed clause is replaced by a variable that is held
    opposite to it; short clauses are padded with variables that a gadget forces.
    """

    def __init__(self, original: Formula) -> None:
        if original.variables > limits.CNF_VARIABLES:
            raise InputError(f"formula: the limit is {limits.CNF_VARIABLES:,} variables")
        self.original = original
        self._meanings: list[Clause] = []  # Each new variable, as a disjunction of earlier ones.
        self._clauses: list[Clause] = []
        self._negations: dict[int, int] = {}
        self._padding: dict[int, list[int]] = {}
        for clause in original.clauses:
            literals = dict.fromkeys(clause)
            if not any(-literal in literals for literal in literals):
                self._split(list(literals))
        self.formula = Formula(self._clauses, original.variables + len(self._meanings))

    def extend(self, assignment: Assignment) -> dict[int, bool]:
        """Return the assignment extended to the new variables. If it satisfies the original, it satisfies `formula`."""
        if missing := [v for v in range(1, self.original.variables + 1) if v not in assignment]:
            raise InputError(f"assignment: variable {missing[0]} has no value")
        whole = {v: bool(assignment[v]) for v in range(1, self.original.variables + 1)}
        for meaning in self._meanings:
            whole[len(whole) + 1] = _true(meaning, whole)
        return whole

    def _fresh(self, *meaning: int) -> int:
        """Return a new variable, which `extend` sets to the disjunction of these literals."""
        self._meanings.append(meaning)
        return self.original.variables + len(self._meanings)

    def _split(self, literals: list[int]) -> None:
        while len(literals) > 3:
            last = literals.pop(), literals.pop()
            literals.append(self._fresh(*last))
            self._add([-literals[-1], *last])
        self._add(literals)

    def _add(self, literals: list[int]) -> None:
        sign = -1 if literals and max(literals) < 0 else 1
        literals = [literal if literal * sign > 0 else self._negation(-literal) for literal in literals]
        self._clauses.append((*literals, *(self._false(sign, at) for at in range(3 - len(literals)))))

    def _negation(self, variable: int) -> int:
        if variable not in self._negations:
            self._negations[variable] = negation = self._fresh(-variable)
            self._add([variable, negation])
            self._add([-variable, -negation])
        return self._negations[variable]

    def _false(self, sign: int, at: int) -> int:
        """Return padding literal number `at` of this sign, which a gadget forces to be false.

        If it were true, three of four helper literals would be false, which the gadget's clauses forbid.
        """
        padding = self._padding.setdefault(sign, [])
        if at == len(padding):
            never = self._fresh()
            forced, *helpers = [never if sign > 0 else self._fresh(-never)] + [
                self._fresh(-never) if sign > 0 else self._fresh() for _ in range(4)
            ]
            self._clauses += [tuple(sign * v for v in triple) for triple in combinations(helpers, 3)]
            self._clauses += [tuple(-sign * v for v in (forced, *two)) for two in combinations(helpers, 2)]
            padding.append(sign * forced)
        return padding[at]
