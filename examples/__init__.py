"""Example files; `rewardsmith example` prints them."""
