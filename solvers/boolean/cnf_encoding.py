"""Pseudo-Boolean constraints are encoded exactly as clauses, however large their weights.

A clause stays a clause, and a cardinality constraint uses a modulo totalizer. Other sums use a binary decision diagram
while that is small, since it propagates best (Abio et al., "A New Look at BDDs for Pseudo-Boolean Constraints"), and a
network of adders otherwise.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import accumulate, product

from pysat.card import CardEnc, EncType

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.boolean.pseudo_boolean import Sum

_DIAGRAM_LITERALS = 200  # Most literals in a sum for which a decision diagram is tried.
_DIAGRAM_NODES = 3_000  # Most nodes in one decision diagram, past which adders are used.


class _TooLarge(Exception):
    pass


class CnfEncoder:
    """This encodes sums over the variables 1 to `variables` as `clauses`, adding auxiliary variables after those.

    The clauses of sum i begin at index `starts[i]`, and those of the last stop at `end`.
    """

    def __init__(self, variables: int, sums: Iterable[Sum]) -> None:
        self._true = self._top = variables + 1
        self.clauses = [[self._true]]
        self.starts = []
        for given in sums:
            checkpoint()
            self.starts.append(len(self.clauses))
            if given.counts:
                for half in given.halves():
                    self._count(list(half.weights), half.bound)
                continue
            mark = len(self.clauses), self._top
            try:
                for half in given.halves():
                    self._diagram(half)
            except _TooLarge:
                del self.clauses[mark[0] :]
                self._top = mark[1]
                self._compare(self._add_up(given.weights), given)
        self.end = len(self.clauses)

    @property
    def variables(self) -> int:
        """The number of variables, auxiliary ones included."""
        return self._top

    def _fresh(self) -> int:
        self._top += 1
        return self._top

    def _count(self, literals: list[int], bound: int) -> None:
        if bound == 1 or bound > len(literals):
            self.clauses.append(literals if bound <= len(literals) else [-self._true])
        elif bound > 1:
            encoded = CardEnc.atleast(literals, bound, top_id=self._top, encoding=EncType.kmtotalizer)
            self.clauses += encoded.clauses
            self._top = max(self._top, encoded.nv)

    def _diagram(self, given: Sum) -> None:
        if len(given.weights) > _DIAGRAM_LITERALS:
            raise _TooLarge
        terms = sorted(given.weights.items(), key=lambda term: -term[1])
        rests = list(accumulate((weight for _, weight in reversed(terms)), initial=0))[::-1]
        levels: list[list[tuple[int, int, int]]] = [[] for _ in terms]
        far = 2 * rests[0] + 1
        last = self._top + _DIAGRAM_NODES

        def node(at: int, need: int) -> tuple[int, int, int]:
            """Return (low, high, literal), where the literal implies that terms[at:] reach `need`.

            The same literal serves every need from low to high.
            """
            if need <= 0:
                return -far, 0, self._true
            if need > rests[at]:
                return rests[at] + 1, far, -self._true
            for known in levels[at]:
                if known[0] <= need <= known[1]:
                    return known
            literal, weight = terms[at]
            low, high, without = node(at + 1, need)
            low2, high2, with_it = node(at + 1, need - weight)
            name = without
            if with_it != without:
                if (name := self._fresh()) > last:
                    raise _TooLarge
                self.clauses += [[-name, with_it], [-name, literal, without]]
            levels[at].append((max(low, low2 + weight), min(high, high2 + weight), name))
            return levels[at][-1]

        self.clauses.append([node(0, given.bound)[2]])

    def _add_up(self, weights: dict[int, int]) -> list[int]:
        """Encode a network of adders, and return the literals for the bits of the sum, lowest first."""
        columns: defaultdict[int, deque[int]] = defaultdict(deque)
        for literal, weight in weights.items():
            for bit in range(weight.bit_length()):
                if weight >> bit & 1:
                    columns[bit].append(literal)
        bits: list[int] = []
        while len(bits) <= max(columns):
            checkpoint()
            column = columns[len(bits)]
            while len(column) > 1:
                digit, carry = self._adder([column.popleft() for _ in range(min(3, len(column)))])
                column.append(digit)
                columns[len(bits) + 1].append(carry)
            bits.append(column[0] if column else -self._true)
        return bits

    def _adder(self, inputs: list[int]) -> tuple[int, int]:
        digit = self._fresh()
        carry = self._fresh()
        for signs in product((1, -1), repeat=len(inputs)):
            self.clauses.append([*_negated(inputs, signs), digit if signs.count(1) % 2 else -digit])
        a, b, c = [*inputs, -self._true][:3]
        for x, y in ((a, b), (a, c), (b, c)):
            self.clauses += [[-x, -y, carry], [x, y, -carry]]
        return digit, carry

    def _compare(self, bits: list[int], given: Sum) -> None:
        """Add clauses that make the binary number `bits` reach the sum's bound, or equal it for an equality."""
        bits += [-self._true] * (given.bound.bit_length() - len(bits))
        reached = self._true  # Implies that the bits so far reach those of the bound.
        for at, bit in enumerate(bits):
            wanted = given.bound >> at & 1
            if given.equal:
                self.clauses.append([bit if wanted else -bit])
            else:
                lower = reached
                reached = self._fresh()
                self.clauses += [[-reached, bit], [-reached, lower]] if wanted else [[-reached, bit, lower]]
        self.clauses.append([reached])


def _negated(literals: Iterable[int], signs: Iterable[int]) -> list[int]:
    return [-sign * literal for literal, sign in zip(literals, signs)]
