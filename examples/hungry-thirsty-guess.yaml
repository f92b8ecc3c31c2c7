# A plausible reward for hungry-thirsty.yaml, which punishes thirst too hard.
weights: {both: -5, hungry: 0, thirsty: -3.75, neither: 5}
