# A door opens only for an agent with the key. The term `pickup` pays for taking the key, which can also be dropped.
environment:
  discount: 0.9
  start: empty-handed
  transitions:
    empty-handed: {take: holding, wait: empty-handed}
    holding: {drop: empty-handed, walk: at-the-door}
    at-the-door: {open: outside, back: holding}
    outside: {}
  labels: {goal: [outside]}
  terms: {pickup: {of: state_action, table: {empty-handed: {take: 1}}}}
task: {type: goal, reach: goal}
reward: {of: transition, features: {win: goal, pickup: pickup, step: 1}}
