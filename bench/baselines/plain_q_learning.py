"""Q-learning as one would write it in plain Python, over lists."""

import random

from rewardsmith import Environment, Reward


class PlainQLearning:
    """The tables are made once, so that only the steps are timed."""

    def __init__(self, environment: Environment, reward: Reward) -> None:
        index = {state: s for s, state in enumerate(environment.states)}
        self._rows = [
            [
                [(float(p), index[t], float(reward(state, action, t))) for t, p in row.items()]
                for action, row in own.items()
            ]
            for state, own in environment.transitions.items()
        ]
        self._starts = [index[state] for state in environment.start]
        self._discount = float(environment.discount)
        self._limit = environment.time_limit

    def run(self, steps: int, seed: int) -> list[list[float]]:
        """Return the Q-values after so many steps, with a step size and an epsilon of 0.1."""
        rng = random.Random(seed)
        values = [[0.0] * len(row) for row in self._rows]
        state, age = rng.choice(self._starts), 0
        for _ in range(steps):
            own = values[state]
            if rng.random() < 0.1:
                action = rng.randrange(len(own))
            else:
                best = max(own)
                action = rng.choice([a for a, value in enumerate(own) if value == best])
            draw = rng.random()
            for chance, following, reward in self._rows[state][action]:  # noqa: B007
                if (draw := draw - chance) < 0:
                    break
            onward = max(values[following], default=0.0)
            own[action] += 0.1 * (reward + self._discount * onward - own[action])
            state, age = following, age + 1
            if not values[state] or age == self._limit:
                state, age = rng.choice(self._starts), 0
        return values
