"""The problems that the benchmarks pose."""
