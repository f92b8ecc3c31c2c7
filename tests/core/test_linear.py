import random
from fractions import Fraction

import pytest
from flint import fmpz_mat
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.core.exact.linear_solve import Singular, rank, solve


def sparse_rows(rng, size, reach, bits=6):
    """Diagonally dominant, with some rows and columns that can be peeled."""
    rows = [
        {j: rng.randint(1, 2**bits) for j in rng.sample(range(size), rng.randint(0, min(reach, size)))}
        for _ in range(size)
    ]
    rows = [row | {i: -1 - sum(row.values())} for i, row in enumerate(rows)]
    rng.shuffle(rows)
    return rows


@given(st.sampled_from([1, 2, 5, 6, 20, 45, 260]), st.integers(1, 5), st.sampled_from([3, 90]), st.integers(0, 999))
def test_a_solution_satisfies_every_row(size, reach, bits, seed):
    rng = random.Random(seed)
    rows = sparse_rows(rng, size, reach, bits if size < 100 else 3)
    right = [Fraction(rng.randint(-5, 5), rng.randint(1, 3)) for _ in rows]
    found = solve(rows, right)
    assert found.denominator > 0
    assert [
        Fraction(sum(c * found.entries.get(j, 0) for j, c in row.items()), found.denominator) for row in rows
    ] == right


@pytest.mark.parametrize("size", [2, 8, 30])
def test_dependent_rows_are_singular(size):
    rows = [{j: i + j + 1 for j in range(size)} for i in range(size - 1)]
    with pytest.raises(Singular):
        solve([*rows, rows[0]], range(1, size + 1))


@given(st.integers(1, 40), st.integers(1, 3), st.integers(0, 999))
def test_rank_agrees_with_a_dense_elimination(size, reach, seed):
    rng = random.Random(seed)
    rows = [{j: rng.choice([-1, 1]) for j in rng.sample(range(size), min(reach, size))} for _ in range(size)]
    assert rank(rows) == fmpz_mat([[row.get(j, 0) for j in range(size)] for row in rows]).rank()
