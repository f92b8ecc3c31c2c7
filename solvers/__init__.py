"""This package holds linear systems and their solvers, and knows no MDP. Private: import from `rewardsmith`."""
