"""This private package reduces tasks to linear systems and back, and 3-SAT to a task. Import from `rewardsmith`."""
