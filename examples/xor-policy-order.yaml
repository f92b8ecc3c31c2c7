# Abel et al., "On the Expressivity of Markov Reward", Theorem 4.1 for an order on policies.
environment:
  discount: 0.95
  start: s0
  transitions:
    s0: {a1: s1, a2: s1}
    s1: {a1: s0, a2: s0}
task:
  type: policy_order
  policies:
    p11: {s0: a1, s1: a1}
    p12: {s0: a1, s1: a2}
    p21: {s0: a2, s1: a1}
    p22: {s0: a2, s1: a2}
  order:
    - p12 = p21 > p11 = p22
