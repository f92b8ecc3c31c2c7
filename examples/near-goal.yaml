# A boat should dock, which ends the episode. The term `closeness` pays more, the nearer it is.
environment:
  discount: 0.9
  start: sea
  transitions:
    sea: {sail: bay, wait: sea}
    bay: {sail: harbour, wait: bay}
    harbour: {sail: dock, wait: harbour}
    dock: {}
  labels: {goal: [dock]}
  terms: {closeness: {of: next_state, table: {bay: 0.3, harbour: 0.7, dock: 1}}}
task: {type: goal, reach: goal}
reward: {of: next_state, features: {win: goal, near: closeness, step: 1}}
