# The Procrastinator's Peril, from Pitis, Bailey and Ba, "Rational Multi-Objective Agents Must Admit
# Non-Markov Reward Representations". Play is pleasant now; work is valued with more patience.
environment: {start: s, transitions: {s: {work: s, play: s}}}
objectives:
  play: {discount: 0.5, reward: {of: state_action, table: {s: {play: 0.5}}}}
  work: {discount: 0.9, reward: {of: state_action, table: {s: {work: 0.3}}}}
