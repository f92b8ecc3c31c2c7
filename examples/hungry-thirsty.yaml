# The Hungry Thirsty domain on a 4x4 grid, as used by Booth et al., "The Perils of Trial-and-Error Reward Design".
# A state is column_row_need. Eating at the food ends hunger for one step, unless the agent is thirsty. Drinking at
# the water ends thirst, which returns with probability 0.1 a step. The task is to be not hungry as often as possible.
task:
  type: soap
  optimal_for: {weights: {thirsty: 1, neither: 1}}
reward:
  of: state
  features:
    both: {0_0_both: 1, 0_1_both: 1, 0_2_both: 1, 0_3_both: 1, 1_0_both: 1, 1_1_both: 1, 1_2_both: 1, 1_3_both: 1, 2_0_both: 1, 2_1_both: 1, 2_2_both: 1, 2_3_both: 1, 3_0_both: 1, 3_1_both: 1, 3_2_both: 1, 3_3_both: 1}
    hungry: {0_0_hungry: 1, 0_1_hungry: 1, 0_2_hungry: 1, 0_3_hungry: 1, 1_0_hungry: 1, 1_1_hungry: 1, 1_2_hungry: 1, 1_3_hungry: 1, 2_0_hungry: 1, 2_1_hungry: 1, 2_2_hungry: 1, 2_3_hungry: 1, 3_0_hungry: 1, 3_1_hungry: 1, 3_2_hungry: 1, 3_3_hungry: 1}
    thirsty: {0_0_thirsty: 1, 0_1_thirsty: 1, 0_2_thirsty: 1, 0_3_thirsty: 1, 1_0_thirsty: 1, 1_1_thirsty: 1, 1_2_thirsty: 1, 1_3_thirsty: 1, 2_0_thirsty: 1, 2_1_thirsty: 1, 2_2_thirsty: 1, 2_3_thirsty: 1, 3_0_thirsty: 1, 3_1_thirsty: 1, 3_2_thirsty: 1, 3_3_thirsty: 1}
    neither: {0_0_neither: 1, 0_1_neither: 1, 0_2_neither: 1, 0_3_neither: 1, 1_0_neither: 1, 1_1_neither: 1, 1_2_neither: 1, 1_3_neither: 1, 2_0_neither: 1, 2_1_neither: 1, 2_2_neither: 1, 2_3_neither: 1, 3_0_neither: 1, 3_1_neither: 1, 3_2_neither: 1, 3_3_neither: 1}
environments:
  - &hard  # food at 0_0, water at 0_3, with a wall between
    discount: 0.99
    start: {0_0_neither: 1/16, 0_1_neither: 1/16, 0_2_neither: 1/16, 0_3_neither: 1/16, 1_0_neither: 1/16, 1_1_neither: 1/16, 1_2_neither: 1/16, 1_3_neither: 1/16, 2_0_neither: 1/16, 2_1_neither: 1/16, 2_2_neither: 1/16, 2_3_neither: 1/16, 3_0_neither: 1/16, 3_1_neither: 1/16, 3_2_neither: 1/16, 3_3_neither: 1/16}
    transitions: &grid
      0_0_both: {down: 0_0_both, up: 0_1_both, left: 0_0_both, right: 1_0_both, eat: 0_0_both, drink: 0_0_both}
      0_0_hungry: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {1_0_hungry: 0.9, 1_0_both: 0.1}, eat: {0_0_neither: 0.9, 0_0_thirsty: 0.1}, drink: {0_0_hungry: 0.9, 0_0_both: 0.1}}
      0_0_thirsty: {down: 0_0_both, up: 0_1_both, left: 0_0_both, right: 1_0_both, eat: 0_0_both, drink: 0_0_both}
      0_0_neither: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {1_0_hungry: 0.9, 1_0_both: 0.1}, eat: {0_0_neither: 0.9, 0_0_thirsty: 0.1}, drink: {0_0_hungry: 0.9, 0_0_both: 0.1}}
      0_1_both: {down: 0_0_both, up: 0_1_both, left: 0_1_both, right: 1_1_both, eat: 0_1_both, drink: 0_1_both}
      0_1_hungry: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_1_hungry: 0.9, 0_1_both: 0.1}, right: {1_1_hungry: 0.9, 1_1_both: 0.1}, eat: {0_1_hungry: 0.9, 0_1_both: 0.1}, drink: {0_1_hungry: 0.9, 0_1_both: 0.1}}
      0_1_thirsty: {down: 0_0_both, up: 0_1_both, left: 0_1_both, right: 1_1_both, eat: 0_1_both, drink: 0_1_both}
      0_1_neither: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_1_hungry: 0.9, 0_1_both: 0.1}, right: {1_1_hungry: 0.9, 1_1_both: 0.1}, eat: {0_1_hungry: 0.9, 0_1_both: 0.1}, drink: {0_1_hungry: 0.9, 0_1_both: 0.1}}
      0_2_both: {down: 0_2_both, up: 0_3_both, left: 0_2_both, right: 1_2_both, eat: 0_2_both, drink: 0_2_both}
      0_2_hungry: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_2_hungry: 0.9, 0_2_both: 0.1}, right: {1_2_hungry: 0.9, 1_2_both: 0.1}, eat: {0_2_hungry: 0.9, 0_2_both: 0.1}, drink: {0_2_hungry: 0.9, 0_2_both: 0.1}}
      0_2_thirsty: {down: 0_2_both, up: 0_3_both, left: 0_2_both, right: 1_2_both, eat: 0_2_both, drink: 0_2_both}
      0_2_neither: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_2_hungry: 0.9, 0_2_both: 0.1}, right: {1_2_hungry: 0.9, 1_2_both: 0.1}, eat: {0_2_hungry: 0.9, 0_2_both: 0.1}, drink: {0_2_hungry: 0.9, 0_2_both: 0.1}}
      0_3_both: {down: 0_2_both, up: 0_3_both, left: 0_3_both, right: 1_3_both, eat: 0_3_both, drink: 0_3_hungry}
      0_3_hungry: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {0_3_hungry: 0.9, 0_3_both: 0.1}, drink: 0_3_hungry}
      0_3_thirsty: {down: 0_2_both, up: 0_3_both, left: 0_3_both, right: 1_3_both, eat: 0_3_both, drink: 0_3_hungry}
      0_3_neither: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {0_3_hungry: 0.9, 0_3_both: 0.1}, drink: 0_3_hungry}
      1_0_both: {down: 1_0_both, up: 1_1_both, left: 0_0_both, right: 2_0_both, eat: 1_0_both, drink: 1_0_both}
      1_0_hungry: {down: {1_0_hungry: 0.9, 1_0_both: 0.1}, up: {1_1_hungry: 0.9, 1_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {2_0_hungry: 0.9, 2_0_both: 0.1}, eat: {1_0_hungry: 0.9, 1_0_both: 0.1}, drink: {1_0_hungry: 0.9, 1_0_both: 0.1}}
      1_0_thirsty: {down: 1_0_both, up: 1_1_both, left: 0_0_both, right: 2_0_both, eat: 1_0_both, drink: 1_0_both}
      1_0_neither: {down: {1_0_hungry: 0.9, 1_0_both: 0.1}, up: {1_1_hungry: 0.9, 1_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {2_0_hungry: 0.9, 2_0_both: 0.1}, eat: {1_0_hungry: 0.9, 1_0_both: 0.1}, drink: {1_0_hungry: 0.9, 1_0_both: 0.1}}
      1_1_both: {down: 1_0_both, up: 1_1_both, left: 0_1_both, right: 1_1_both, eat: 1_1_both, drink: 1_1_both}
      1_1_hungry: {down: {1_0_hungry: 0.9, 1_0_both: 0.1}, up: {1_1_hungry: 0.9, 1_1_both: 0.1}, left: {0_1_hungry: 0.9, 0_1_both: 0.1}, right: {1_1_hungry: 0.9, 1_1_both: 0.1}, eat: {1_1_hungry: 0.9, 1_1_both: 0.1}, drink: {1_1_hungry: 0.9, 1_1_both: 0.1}}
      1_1_thirsty: {down: 1_0_both, up: 1_1_both, left: 0_1_both, right: 1_1_both, eat: 1_1_both, drink: 1_1_both}
      1_1_neither: {down: {1_0_hungry: 0.9, 1_0_both: 0.1}, up: {1_1_hungry: 0.9, 1_1_both: 0.1}, left: {0_1_hungry: 0.9, 0_1_both: 0.1}, right: {1_1_hungry: 0.9, 1_1_both: 0.1}, eat: {1_1_hungry: 0.9, 1_1_both: 0.1}, drink: {1_1_hungry: 0.9, 1_1_both: 0.1}}
      1_2_both: {down: 1_2_both, up: 1_3_both, left: 0_2_both, right: 2_2_both, eat: 1_2_both, drink: 1_2_both}
      1_2_hungry: {down: {1_2_hungry: 0.9, 1_2_both: 0.1}, up: {1_3_hungry: 0.9, 1_3_both: 0.1}, left: {0_2_hungry: 0.9, 0_2_both: 0.1}, right: {2_2_hungry: 0.9, 2_2_both: 0.1}, eat: {1_2_hungry: 0.9, 1_2_both: 0.1}, drink: {1_2_hungry: 0.9, 1_2_both: 0.1}}
      1_2_thirsty: {down: 1_2_both, up: 1_3_both, left: 0_2_both, right: 2_2_both, eat: 1_2_both, drink: 1_2_both}
      1_2_neither: {down: {1_2_hungry: 0.9, 1_2_both: 0.1}, up: {1_3_hungry: 0.9, 1_3_both: 0.1}, left: {0_2_hungry: 0.9, 0_2_both: 0.1}, right: {2_2_hungry: 0.9, 2_2_both: 0.1}, eat: {1_2_hungry: 0.9, 1_2_both: 0.1}, drink: {1_2_hungry: 0.9, 1_2_both: 0.1}}
      1_3_both: {down: 1_2_both, up: 1_3_both, left: 0_3_both, right: 1_3_both, eat: 1_3_both, drink: 1_3_both}
      1_3_hungry: {down: {1_2_hungry: 0.9, 1_2_both: 0.1}, up: {1_3_hungry: 0.9, 1_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {1_3_hungry: 0.9, 1_3_both: 0.1}, drink: {1_3_hungry: 0.9, 1_3_both: 0.1}}
      1_3_thirsty: {down: 1_2_both, up: 1_3_both, left: 0_3_both, right: 1_3_both, eat: 1_3_both, drink: 1_3_both}
      1_3_neither: {down: {1_2_hungry: 0.9, 1_2_both: 0.1}, up: {1_3_hungry: 0.9, 1_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {1_3_hungry: 0.9, 1_3_both: 0.1}, drink: {1_3_hungry: 0.9, 1_3_both: 0.1}}
      2_0_both: {down: 2_0_both, up: 2_1_both, left: 1_0_both, right: 3_0_both, eat: 2_0_both, drink: 2_0_both}
      2_0_hungry: {down: {2_0_hungry: 0.9, 2_0_both: 0.1}, up: {2_1_hungry: 0.9, 2_1_both: 0.1}, left: {1_0_hungry: 0.9, 1_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {2_0_hungry: 0.9, 2_0_both: 0.1}, drink: {2_0_hungry: 0.9, 2_0_both: 0.1}}
      2_0_thirsty: {down: 2_0_both, up: 2_1_both, left: 1_0_both, right: 3_0_both, eat: 2_0_both, drink: 2_0_both}
      2_0_neither: {down: {2_0_hungry: 0.9, 2_0_both: 0.1}, up: {2_1_hungry: 0.9, 2_1_both: 0.1}, left: {1_0_hungry: 0.9, 1_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {2_0_hungry: 0.9, 2_0_both: 0.1}, drink: {2_0_hungry: 0.9, 2_0_both: 0.1}}
      2_1_both: {down: 2_0_both, up: 2_1_both, left: 2_1_both, right: 3_1_both, eat: 2_1_both, drink: 2_1_both}
      2_1_hungry: {down: {2_0_hungry: 0.9, 2_0_both: 0.1}, up: {2_1_hungry: 0.9, 2_1_both: 0.1}, left: {2_1_hungry: 0.9, 2_1_both: 0.1}, right: {3_1_hungry: 0.9, 3_1_both: 0.1}, eat: {2_1_hungry: 0.9, 2_1_both: 0.1}, drink: {2_1_hungry: 0.9, 2_1_both: 0.1}}
      2_1_thirsty: {down: 2_0_both, up: 2_1_both, left: 2_1_both, right: 3_1_both, eat: 2_1_both, drink: 2_1_both}
      2_1_neither: {down: {2_0_hungry: 0.9, 2_0_both: 0.1}, up: {2_1_hungry: 0.9, 2_1_both: 0.1}, left: {2_1_hungry: 0.9, 2_1_both: 0.1}, right: {3_1_hungry: 0.9, 3_1_both: 0.1}, eat: {2_1_hungry: 0.9, 2_1_both: 0.1}, drink: {2_1_hungry: 0.9, 2_1_both: 0.1}}
      2_2_both: {down: 2_2_both, up: 2_3_both, left: 1_2_both, right: 3_2_both, eat: 2_2_both, drink: 2_2_both}
      2_2_hungry: {down: {2_2_hungry: 0.9, 2_2_both: 0.1}, up: {2_3_hungry: 0.9, 2_3_both: 0.1}, left: {1_2_hungry: 0.9, 1_2_both: 0.1}, right: {3_2_hungry: 0.9, 3_2_both: 0.1}, eat: {2_2_hungry: 0.9, 2_2_both: 0.1}, drink: {2_2_hungry: 0.9, 2_2_both: 0.1}}
      2_2_thirsty: {down: 2_2_both, up: 2_3_both, left: 1_2_both, right: 3_2_both, eat: 2_2_both, drink: 2_2_both}
      2_2_neither: {down: {2_2_hungry: 0.9, 2_2_both: 0.1}, up: {2_3_hungry: 0.9, 2_3_both: 0.1}, left: {1_2_hungry: 0.9, 1_2_both: 0.1}, right: {3_2_hungry: 0.9, 3_2_both: 0.1}, eat: {2_2_hungry: 0.9, 2_2_both: 0.1}, drink: {2_2_hungry: 0.9, 2_2_both: 0.1}}
      2_3_both: {down: 2_2_both, up: 2_3_both, left: 2_3_both, right: 3_3_both, eat: 2_3_both, drink: 2_3_both}
      2_3_hungry: {down: {2_2_hungry: 0.9, 2_2_both: 0.1}, up: {2_3_hungry: 0.9, 2_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {2_3_hungry: 0.9, 2_3_both: 0.1}, drink: {2_3_hungry: 0.9, 2_3_both: 0.1}}
      2_3_thirsty: {down: 2_2_both, up: 2_3_both, left: 2_3_both, right: 3_3_both, eat: 2_3_both, drink: 2_3_both}
      2_3_neither: {down: {2_2_hungry: 0.9, 2_2_both: 0.1}, up: {2_3_hungry: 0.9, 2_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {2_3_hungry: 0.9, 2_3_both: 0.1}, drink: {2_3_hungry: 0.9, 2_3_both: 0.1}}
      3_0_both: {down: 3_0_both, up: 3_1_both, left: 2_0_both, right: 3_0_both, eat: 3_0_both, drink: 3_0_both}
      3_0_hungry: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_1_hungry: 0.9, 3_1_both: 0.1}, left: {2_0_hungry: 0.9, 2_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {3_0_hungry: 0.9, 3_0_both: 0.1}, drink: {3_0_hungry: 0.9, 3_0_both: 0.1}}
      3_0_thirsty: {down: 3_0_both, up: 3_1_both, left: 2_0_both, right: 3_0_both, eat: 3_0_both, drink: 3_0_both}
      3_0_neither: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_1_hungry: 0.9, 3_1_both: 0.1}, left: {2_0_hungry: 0.9, 2_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {3_0_hungry: 0.9, 3_0_both: 0.1}, drink: {3_0_hungry: 0.9, 3_0_both: 0.1}}
      3_1_both: {down: 3_0_both, up: 3_2_both, left: 2_1_both, right: 3_1_both, eat: 3_1_both, drink: 3_1_both}
      3_1_hungry: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_2_hungry: 0.9, 3_2_both: 0.1}, left: {2_1_hungry: 0.9, 2_1_both: 0.1}, right: {3_1_hungry: 0.9, 3_1_both: 0.1}, eat: {3_1_hungry: 0.9, 3_1_both: 0.1}, drink: {3_1_hungry: 0.9, 3_1_both: 0.1}}
      3_1_thirsty: {down: 3_0_both, up: 3_2_both, left: 2_1_both, right: 3_1_both, eat: 3_1_both, drink: 3_1_both}
      3_1_neither: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_2_hungry: 0.9, 3_2_both: 0.1}, left: {2_1_hungry: 0.9, 2_1_both: 0.1}, right: {3_1_hungry: 0.9, 3_1_both: 0.1}, eat: {3_1_hungry: 0.9, 3_1_both: 0.1}, drink: {3_1_hungry: 0.9, 3_1_both: 0.1}}
      3_2_both: {down: 3_1_both, up: 3_3_both, left: 2_2_both, right: 3_2_both, eat: 3_2_both, drink: 3_2_both}
      3_2_hungry: {down: {3_1_hungry: 0.9, 3_1_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_2_hungry: 0.9, 2_2_both: 0.1}, right: {3_2_hungry: 0.9, 3_2_both: 0.1}, eat: {3_2_hungry: 0.9, 3_2_both: 0.1}, drink: {3_2_hungry: 0.9, 3_2_both: 0.1}}
      3_2_thirsty: {down: 3_1_both, up: 3_3_both, left: 2_2_both, right: 3_2_both, eat: 3_2_both, drink: 3_2_both}
      3_2_neither: {down: {3_1_hungry: 0.9, 3_1_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_2_hungry: 0.9, 2_2_both: 0.1}, right: {3_2_hungry: 0.9, 3_2_both: 0.1}, eat: {3_2_hungry: 0.9, 3_2_both: 0.1}, drink: {3_2_hungry: 0.9, 3_2_both: 0.1}}
      3_3_both: {down: 3_2_both, up: 3_3_both, left: 2_3_both, right: 3_3_both, eat: 3_3_both, drink: 3_3_both}
      3_3_hungry: {down: {3_2_hungry: 0.9, 3_2_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {3_3_hungry: 0.9, 3_3_both: 0.1}, drink: {3_3_hungry: 0.9, 3_3_both: 0.1}}
      3_3_thirsty: {down: 3_2_both, up: 3_3_both, left: 2_3_both, right: 3_3_both, eat: 3_3_both, drink: 3_3_both}
      3_3_neither: {down: {3_2_hungry: 0.9, 3_2_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {3_3_hungry: 0.9, 3_3_both: 0.1}, drink: {3_3_hungry: 0.9, 3_3_both: 0.1}}
  - <<: *hard  # the easy layout: food at 3_0, water at 3_3
    transitions:
      <<: *grid
      0_0_hungry: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {1_0_hungry: 0.9, 1_0_both: 0.1}, eat: {0_0_hungry: 0.9, 0_0_both: 0.1}, drink: {0_0_hungry: 0.9, 0_0_both: 0.1}}
      0_0_neither: {down: {0_0_hungry: 0.9, 0_0_both: 0.1}, up: {0_1_hungry: 0.9, 0_1_both: 0.1}, left: {0_0_hungry: 0.9, 0_0_both: 0.1}, right: {1_0_hungry: 0.9, 1_0_both: 0.1}, eat: {0_0_hungry: 0.9, 0_0_both: 0.1}, drink: {0_0_hungry: 0.9, 0_0_both: 0.1}}
      0_3_both: {down: 0_2_both, up: 0_3_both, left: 0_3_both, right: 1_3_both, eat: 0_3_both, drink: 0_3_both}
      0_3_hungry: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {0_3_hungry: 0.9, 0_3_both: 0.1}, drink: {0_3_hungry: 0.9, 0_3_both: 0.1}}
      0_3_thirsty: {down: 0_2_both, up: 0_3_both, left: 0_3_both, right: 1_3_both, eat: 0_3_both, drink: 0_3_both}
      0_3_neither: {down: {0_2_hungry: 0.9, 0_2_both: 0.1}, up: {0_3_hungry: 0.9, 0_3_both: 0.1}, left: {0_3_hungry: 0.9, 0_3_both: 0.1}, right: {1_3_hungry: 0.9, 1_3_both: 0.1}, eat: {0_3_hungry: 0.9, 0_3_both: 0.1}, drink: {0_3_hungry: 0.9, 0_3_both: 0.1}}
      3_0_hungry: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_1_hungry: 0.9, 3_1_both: 0.1}, left: {2_0_hungry: 0.9, 2_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {3_0_neither: 0.9, 3_0_thirsty: 0.1}, drink: {3_0_hungry: 0.9, 3_0_both: 0.1}}
      3_0_neither: {down: {3_0_hungry: 0.9, 3_0_both: 0.1}, up: {3_1_hungry: 0.9, 3_1_both: 0.1}, left: {2_0_hungry: 0.9, 2_0_both: 0.1}, right: {3_0_hungry: 0.9, 3_0_both: 0.1}, eat: {3_0_neither: 0.9, 3_0_thirsty: 0.1}, drink: {3_0_hungry: 0.9, 3_0_both: 0.1}}
      3_3_both: {down: 3_2_both, up: 3_3_both, left: 2_3_both, right: 3_3_both, eat: 3_3_both, drink: 3_3_hungry}
      3_3_hungry: {down: {3_2_hungry: 0.9, 3_2_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {3_3_hungry: 0.9, 3_3_both: 0.1}, drink: 3_3_hungry}
      3_3_thirsty: {down: 3_2_both, up: 3_3_both, left: 2_3_both, right: 3_3_both, eat: 3_3_both, drink: 3_3_hungry}
      3_3_neither: {down: {3_2_hungry: 0.9, 3_2_both: 0.1}, up: {3_3_hungry: 0.9, 3_3_both: 0.1}, left: {2_3_hungry: 0.9, 2_3_both: 0.1}, right: {3_3_hungry: 0.9, 3_3_both: 0.1}, eat: {3_3_hungry: 0.9, 3_3_both: 0.1}, drink: 3_3_hungry}
