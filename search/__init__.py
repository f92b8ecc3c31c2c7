"""This private package holds one cutting-plane loop and the searches built on it. Import from `rewardsmith`."""
