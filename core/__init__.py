"""Exact numbers, fraction-free linear algebra, errors and deadlines. Private: import from `rewardsmith`."""
