"""From tasks to linear systems and back, and from 3-SAT to a task. Private: import from `rewardsmith`."""
