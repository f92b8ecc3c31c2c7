"""This package holds exact arithmetic, errors, limits and run-time services. Private: import from `rewardsmith`."""
