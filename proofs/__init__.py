"""Certificates, and the checker that rederives every answer from the problem. Private: import from `rewardsmith`."""
