"""One cutting-plane loop, and the searches that are built on it. Private: import from `rewardsmith`."""
