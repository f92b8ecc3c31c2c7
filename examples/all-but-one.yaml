# Abel et al., "On the Expressivity of Markov Reward", Proposition 3.1: every policy but one is acceptable.
# A reward can put the three above the fourth. With `criterion: equal` they must also tie, and none can do that.
environment:
  discount: 0.95
  start: s0
  transitions:
    s0: {a1: s1, a2: s1}
    s1: {a1: s0, a2: s0}
task:
  type: soap
  criterion: range
  policies:
    p11: {s0: a1, s1: a1}
    p12: {s0: a1, s1: a2}
    p21: {s0: a2, s1: a1}
