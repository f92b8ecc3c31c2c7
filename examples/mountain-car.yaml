# MountainCar is continuous, so this is an estimate: 30 x 30 cells of position and velocity, sampled from the simulator.
environment:
  gymnasium: MountainCar-v0
  bins: 30
  discount: 0.99
  labels:
    high: {0: [0, null]}      # Dimension 0, the position, is from 0 up: well up the right slope.
    fast: {1: [0.028, null]}  # Dimension 1 is the velocity.
task: {type: goal, reach: terminated, within: 200, chance: 0.9}
reward:
  of: next_state
  features: {win: terminated, high: high, fast: fast, step: 1}
