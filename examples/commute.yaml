environment:
  discount: 0.9
  start: home
  transitions:
    home: {walk: road, wait: home}
    road: {walk: {work: 0.9, home: 0.1}, rest: road}
    work: {}
task:
  type: soap
  policies: {hurry: {home: walk, road: walk}}
reward: {of: next_state}
