# Abel et al., "On the Expressivity of Markov Reward", Theorem 4.1 for an order on trajectories.
environment:
  discount: 0.95
  start: s0
  transitions:
    s0: {a1: s1, a2: s1}
    s1: {a1: s0, a2: s0}
task:
  type: trajectory_order
  trajectories:
    t11: [s0, a1, s1, a1]
    t12: [s0, a1, s1, a2]
    t21: [s0, a2, s1, a1]
    t22: [s0, a2, s1, a2]
  order:
    - t11 < t12 > t22
    - t11 < t21 > t22
