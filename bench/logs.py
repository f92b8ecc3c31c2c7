"""How long a log of a million steps takes to become an estimate, beside what pandas needs to read and group it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from rewardsmith import Environment
from rewardsmith.bench.running import Record, Run, Summary, new_figure, timed_work

_BINS = 30
_EPISODE_STEPS = 200


def _random_walks(steps: int, seed: int) -> dict[str, Any]:
    """Return walks in the plane, where each of three actions drifts its own way."""
    dice = np.random.default_rng(seed)
    actions = dice.integers(3, size=steps)
    moves = dice.normal(0.02 * (actions[:, None] - 1), 0.03, (steps, 2)).reshape(-1, _EPISODE_STEPS, 2)
    places = np.concatenate([np.zeros_like(moves[:, :1]), moves.cumsum(axis=1)], axis=1).astype(np.float32)
    (x, y), (next_x, next_y) = places[:, :-1].reshape(-1, 2).T, places[:, 1:].reshape(-1, 2).T
    ends = {"terminated": np.zeros(steps, bool), "truncated": np.arange(1, steps + 1) % _EPISODE_STEPS == 0}
    return {"x": x, "y": y, "action": actions, "reward": -np.abs(next_x), "next_x": next_x, "next_y": next_y, **ends}


def _grouped(frame: Any) -> Any:
    low, high = frame[["x", "y"]].min().min(), frame[["x", "y"]].max().max()
    cells = ((frame[["x", "y", "next_x", "next_y"]] - low) * (_BINS / (high - low))).astype(int)
    keys = [*(cells[key] for key in cells), frame["action"], frame["terminated"]]
    return frame.groupby(keys)["reward"].agg(["size", "mean"])


def _timed(path: Path, steps: int, read: Any) -> Record:
    ours = min(timed_work(lambda: Environment.from_samples(path, 0.99, bins=_BINS))[1] for _ in range(3))
    theirs = min(timed_work(lambda: _grouped(read(path)))[1] for _ in range(3))
    return {"log": f"{steps:,} rows of {path.suffix[1:]}", "rewardsmith": ours, "pandas": theirs}


def main(run: Run) -> Summary:
    import pandas

    records = []
    with tempfile.TemporaryDirectory() as folder:
        for steps in (2_000, 20_000) if run.quick else (100_000, 1_000_000):
            frame = pandas.DataFrame(_random_walks(steps, run.seed))
            frame.to_csv(text := Path(folder, "log.csv"), index=False)
            frame.to_parquet(binary := Path(folder, "log.parquet"))
            records += [_timed(text, steps, pandas.read_csv), _timed(binary, steps, pandas.read_parquet)]
    run.save_table(records)
    axes = (figure := new_figure(7, 3)).subplots()
    for shift, who in ((-0.2, "rewardsmith"), (0.2, "pandas")):
        axes.barh(np.arange(len(records)) + shift, [each[who] for each in records], 0.4, label=who)
    axes.set(yticks=range(len(records)), yticklabels=[each["log"] for each in records], xlabel="seconds")
    axes.legend()
    run.save_figure(figure)
    return Summary([f"{r['log']}: {r['rewardsmith']} s, and {r['pandas']} s in pandas" for r in records])
