"""Linear programming over the reals: floats propose, and exact arithmetic confirms."""
