"""Linear systems and the engines that solve them. Knows no MDP. Private: import from `rewardsmith`."""
