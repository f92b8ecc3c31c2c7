"""The true solution of a system lies within the stated error, and that error is not much too wide."""

from fractions import Fraction

import numpy as np
import pytest

from rewardsmith.proofs.refuting.interval_solve import last_column


def enclosed(entry, inverse, inherited=0.0):
    (guess,), (doubt,) = last_column(np.array([[entry]]), np.array([[inverse]]), np.array([[inherited]]))
    return guess, doubt


@pytest.mark.parametrize("entry", [1e-6, 3.0, 1e6])
@pytest.mark.parametrize("share", [0.6, 0.9])
def test_a_poor_inverse_gives_an_error_that_is_nearly_reached(entry, share):
    guess, doubt = enclosed(entry, share / entry)
    assert 0.9 * doubt < 1 / Fraction(entry) - Fraction(guess) <= doubt


def test_rounding_counts_where_the_residual_seems_to_be_zero():
    guess, doubt = enclosed(3.0, 1 / 3)
    assert guess * 3 == 1
    assert 0 < abs(Fraction(1, 3) - Fraction(guess)) <= doubt < 1e-14


def test_an_error_in_the_system_counts():
    guess, doubt = enclosed(4.0, 0.25, inherited=0.25)
    assert all(abs(1 / entry - guess) <= doubt for entry in (3, 5))


@pytest.mark.parametrize("inverse", [0.0, 0.1, -0.25, np.nan])
def test_a_useless_inverse_bounds_nothing(inverse):
    assert enclosed(4.0, inverse)[1] == np.inf
