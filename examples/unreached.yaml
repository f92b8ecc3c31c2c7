# Abel et al., "On the Expressivity of Markov Reward", Figure 2a: no reward can care about a state
# that is never reached. With `ignore_unreached: true` the task is realizable.
environment:
  discount: 0.95
  start: s0
  transitions:
    s0: {a1: s0, a2: s0}
    s1: {a1: s1, a2: s1}
task:
  type: soap
  policies:
    p21: {s0: a2, s1: a1}
