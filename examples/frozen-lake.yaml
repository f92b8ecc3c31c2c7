# Gymnasium's slippery 8x8 lake. The lake pays only at the goal. Find a reward that pays at every step
# and has exactly the same optimal policies.
environment:
  gymnasium: FrozenLake-v1
  options: {map_name: 8x8, is_slippery: true}
  discount: 0.99
task:
  type: soap
  optimal_for: native
reward:
  of: state_action
