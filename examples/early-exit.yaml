# The way home is four steps along a cliff. Jumping off ends the episode at once.
environment:
  discount: 0.9
  start: camp
  transitions:
    camp: {walk: ridge, jump: sea}
    ridge: {walk: pass, jump: sea}
    pass: {walk: valley}
    valley: {walk: home}
    home: {}
    sea: {}
  labels: {goal: [home], hole: [sea]}
task: {type: goal, reach: goal, avoid: hole}
reward: {of: next_state, features: {win: goal, fall: hole, step: 1}}
