# A ring road with three checkpoints. Paying for each checkpoint invites an agent to circle one of them:
#   rewardsmith audit ring.yaml checkpoints
environment:
  discount: 0.9
  start: pit
  transitions:
    pit: {ahead: a, back: s}
    a: {ahead: p, back: pit}
    p: {ahead: q, back: a}
    q: {ahead: b, back: p}
    b: {ahead: r, back: q}
    r: {ahead: c, back: b}
    c: {ahead: s, back: r}
    s: {ahead: pit, back: c}
  terms:
    checkpoints: {of: next_state, table: {a: 1, b: 1, c: 1}}
  layout: {pit: [0, 0], a: [1, 0], p: [2, 0], q: [2, 1], b: [2, 2], r: [1, 2], c: [0, 2], s: [0, 1]}
task: {type: goal, stages: [a, b, c], repeat: true}
reward:
  features: {lap: success}
