# A race from start to finish, past two checkpoints. Each pays whenever it is entered.
environment:
  discount: 0.9
  start: start
  transitions:
    start: {ahead: first}
    first: {ahead: second, back: start}
    second: {ahead: straight, back: first}
    straight: {ahead: finish, back: second}
    finish: {}
  layout: {start: [0, 0], first: [1, 0], second: [2, 0], straight: [3, 0], finish: [4, 0]}
  labels: {checkpoint: [first, second], goal: [finish]}
task: {type: goal, reach: goal}
reward: {of: next_state, features: {win: goal, checkpoint: checkpoint, step: 1}}
