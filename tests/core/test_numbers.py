from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import InputError
from rewardsmith.core.exact.rationals import brief, exact, simplest, text


@pytest.mark.parametrize(
    "value", [0.95, "0.95", "19/20", "9.5e-1", " .95 ", Decimal("0.95"), np.float32(0.95), "1.9/2"]
)
def test_a_number_means_what_is_written(value):
    assert exact(value, "x") == Fraction(19, 20)


@pytest.mark.parametrize(
    ("value", "meant"), [(0.33333333333333337, "1/3"), (1 / 3, "1/3"), (0.09999999999999998, "1/10"), (1e-13, "1e-13")]
)
def test_a_long_float_is_the_simplest_fraction_nearby(value, meant):
    assert exact(value, "x") == Fraction(meant)


@pytest.mark.parametrize(
    "value", ["nan", float("inf"), "1/0", "1e10000000", "9" * 100_001, True, None, "", "1_0", "0x1"]
)
def test_what_is_no_usable_number_is_refused_with_its_place(value):
    with pytest.raises(InputError, match=r"^here: "):
        exact(value, "here")


@given(st.one_of(st.text("0123456789+-./eE "), st.text(), st.floats()))
def test_any_input_gives_a_number_that_round_trips_or_an_input_error(value):
    with suppress(InputError):
        number = exact(value, "x")
        assert exact(text(number), "x") == number


def test_numbers_past_the_interpreters_digit_limit_round_trip():
    number = Fraction(7**9000, 3**12000)
    assert exact(text(number), "x") == number
    assert brief(number).startswith("~")


@given(st.integers(0, 300), st.integers(0, 40), st.integers(1, 100))
def test_no_fraction_in_the_interval_is_simpler(low, width, denominator):
    top, bottom = simplest(low, low + width, denominator)
    assert low * bottom <= top * denominator <= (low + width) * bottom
    assert all(-(-low * q // denominator) * denominator > (low + width) * q for q in range(1, bottom))
