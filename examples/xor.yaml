# Abel et al., "On the Expressivity of Markov Reward", Figure 2b: take each action in exactly one state.
# No Markov reward does this. A reward with memory does: try --memory.
environment:
  discount: 0.9
  start: s0
  transitions:
    s0: {a1: s1, a2: s1}
    s1: {a1: s0, a2: s0}
task:
  type: soap
  policies:
    p12: {s0: a1, s1: a2}
    p21: {s0: a2, s1: a1}
