"""What is asked: tasks, reward classes and conditions. Private: import from `rewardsmith`."""
