"""Benchmarks, their baselines, and the experiments of the papers. Private: run them with `rewardsmith bench`."""
