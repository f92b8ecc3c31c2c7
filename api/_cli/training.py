"""`rewardsmith learn`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from rewardsmith._cli.output import YES, check_picture, json_option, load_protected, output_option, show, time_option
from rewardsmith._cli.progress import signs_of_life
from rewardsmith._cli.rewards import named_reward


@click.command()
@click.argument("problem")
@click.argument("rewards", nargs=-1, required=True, metavar="REWARD...")
@click.option("--algorithm", default="q-learning", metavar="NAME", help="q-learning (the default) or sarsa.")
@click.option("--steps", default=200_000, metavar="N", help="Of each run (default 200000).")
@click.option("--runs", default=10, metavar="N", help="On each reward (default 10).")
@click.option("--seed", default=0, metavar="N", help="For the runs' random numbers.")
@click.option("--step-size", default="0.1", metavar="SHARE", help="The learning rate (default 0.1).")
@click.option("--epsilon", default="0.1", metavar="SHARE", help="Of the actions that are random (default 0.1).")
@click.option("--episode-steps", type=int, metavar="N", help="Cut episodes here (default: the time limit).")
@click.option("--target", metavar="SCORE", help="What counts as learned (default: 95% of what is needed).")
@click.option("--plot", metavar="FILE", help="Draw the curves, as PNG, SVG or PDF.")
@time_option
@json_option
@output_option
def learn(
    problem: str, rewards: Sequence[str], plot: str | None, as_json: bool, output: str | None, **options: Any
) -> int:
    """Train a tabular learner on each reward, and compare them.

    Each REWARD is a file, or `native` for the environment's own, or the name of one of its terms.
    """
    import rewardsmith
    from rewardsmith.core.runtime.writing import write_figure

    check_picture(plot)
    stems = [Path(each).stem for each in rewards]
    names = stems if len(set(stems)) == len(stems) else rewards
    with signs_of_life():
        loaded = load_protected(problem, rewards, output, plot=plot)
    curves = rewardsmith.learn(
        loaded, {key: named_reward(loaded, each) for key, each in zip(names, rewards)}, **options
    )
    show(curves, as_json, output, curves.notes)
    if plot is not None:
        write_figure(plot, curves.plot(), dpi=110)
    return YES


COMMANDS = [learn]
