# Abel et al., "On the Expressivity of Markov Reward", Theorem 4.7: the actions swap their effects between two worlds.
# A reward of the state serves either alone, and never both. With `of: state_action` one serves both.
environments:
  - discount: 0.95
    start: s0
    transitions:
      s0: &coin {a1: {s1: 1/2, s2: 1/2}, a2: {s1: 1/2, s2: 1/2}}
      s1: {a1: s1, a2: s2}
      s2: {a1: s2, a2: s1}
  - discount: 0.95
    start: s0
    transitions:
      s0: *coin
      s1: {a1: s2, a2: s1}
      s2: {a1: s1, a2: s2}
task:
  type: soap
  policies:
    p112: {s0: a1, s1: a1, s2: a2}
    p212: {s0: a2, s1: a1, s2: a2}
reward:
  of: state
