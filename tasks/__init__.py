"""Environments, policies, tasks, reward classes and their exact evaluation. Private: import from `rewardsmith`."""
