"""An environment by index, its graph, and its values with proved bounds. Private: import from `rewardsmith`."""
