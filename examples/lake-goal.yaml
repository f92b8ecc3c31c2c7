# Gymnasium's slippery 8x8 lake: reach the goal, and stay out of the holes.
environment: {gymnasium: FrozenLake8x8-v1, discount: 0.99}
task: {type: goal, reach: goal, avoid: hole}
reward:
  of: next_state
  features: {win: goal, fall: hole, step: 1}
