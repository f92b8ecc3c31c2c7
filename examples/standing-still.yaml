# A robot should cross a road. Even at the lights it is hit one time in twenty, and on the kerb it is safe for ever.
environment:
  discount: 0.9
  start: kerb
  transitions:
    kerb: {wait: kerb, dash: {across: 0.7, hit: 0.3}, stroll: lights}
    lights: {wait: lights, cross: {across: 0.95, hit: 0.05}}
    across: {}
    hit: {}
  labels: {goal: [across], crash: [hit]}
task: {type: goal, reach: goal, avoid: crash}
reward: {of: next_state, features: {win: goal, crash: crash, step: 1}}
