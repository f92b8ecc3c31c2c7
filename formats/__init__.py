"""Files, arrays, logs and Gymnasium, to and from what they describe. Private: import from `rewardsmith`."""
