# Abel et al., "On the Expressivity of Markov Reward": always move the same way, on a 2x2 grid that wraps around.
# A Markov reward cannot know which way that was. Try --memory.
environment:
  discount: 0.95
  start: c00
  transitions:
    c00: {up: c01, down: c01, left: c10, right: c10}
    c01: {up: c00, down: c00, left: c11, right: c11}
    c10: {up: c11, down: c11, left: c00, right: c00}
    c11: {up: c10, down: c10, left: c01, right: c01}
task:
  type: soap
  ignore_unreached: true
  policies:
    up: {c00: up, c01: up}
    down: {c00: down, c01: down}
    left: {c00: left, c10: left}
    right: {c00: right, c10: right}
