"""`fit`: a trajectory order in which each trajectory is one step, and the features are its totals."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rewardsmith._design.design import without_conflicts
from rewardsmith._design.dropping import DEFAULT_SECONDS
from rewardsmith._design.engine import Engine, Refuted
from rewardsmith._design.report import report
from rewardsmith._design.search import decide
from rewardsmith._formats.logs import read_log, read_preferences
from rewardsmith._logs.ranges import weight_ranges
from rewardsmith._logs.totals import Totals
from rewardsmith._result import Result, Status
from rewardsmith.core.deadline import Deadline, TimeUp, within
from rewardsmith.core.errors import excerpt, listing
from rewardsmith.core.names import Frozen
from rewardsmith.core.numbers import ONE, ZERO, Number
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.certificates import Ordered, Weighting
from rewardsmith.proofs.realization import trajectory_returns
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.distribution import Distribution
from rewardsmith.tasks.mdp import Layout, Mdp
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Comparison, TrajectoryRanking
from rewardsmith.tasks.rewards import Reward, RewardClass
from rewardsmith.tasks.space import RewardSpace
from rewardsmith.tasks.transitions import read_discount


def fit(
    steps: Any,
    preferences: Any,
    discount: Number = 1,
    *,
    terms: Sequence[str] | None = None,
    drop_conflicts: bool = False,
    time_limit: float | None = None,
) -> Result:
    """Weights for reward terms that rank every pair of trajectories as asked, or the preferences that conflict.

    `steps` is a CSV file, an array [trajectory, step, term], or a list or mapping of arrays [step, term].
    `preferences` is a CSV file, or pairs (better, worse) of names or indices. `terms` names the columns of arrays.
    """
    gamma = read_discount(discount, "discount")
    remarks: list[str] = []
    labels, logs = read_log(steps, terms, remarks)
    pairs = read_preferences(preferences, logs, remarks)
    comparisons = [Comparison(better, ">", worse, line) for line, (better, worse) in enumerate(pairs)]
    try:
        with within(Deadline.after(DEFAULT_SECONDS if drop_conflicts and time_limit is None else time_limit)):
            totals = Totals(logs, gamma)
            result = (
                _compromise(totals, labels, comparisons) if drop_conflicts else _decided(totals, labels, comparisons)
            )
            with suppress(TimeUp):
                result = _with_ranges(result, totals, comparisons)
    except TimeUp as late:
        return Result(status=Status.UNKNOWN, backend="exact", reason=str(late))
    reward = result.reward and Reward(weights=result.reward.weights)
    notes = remarks + [note for note in result.notes if not note.startswith("auto")]
    compared = {label for each in comparisons for label in (each.better, each.worse)}
    if idle := [excerpt(label) for label in logs if label not in compared]:  # A misspelt row splits its trajectory.
        notes.append(f"no preference names {listing(idle, 4)}, so those steps play no part")
    return replace(result, reward=reward, notes=tuple(notes))


def _model(totals: Totals, terms: Sequence[str], comparisons: Sequence[Comparison], count: int) -> Model:
    names = list({label: None for each in comparisons for label in (each.better, each.worse)})
    mdp = Mdp(Layout({"start": names, "end": []}), [Distribution.certain(1)] * len(names), Distribution.certain(0), ONE)
    space = RewardSpace([mdp], RewardClass(features={term: {} for term in terms}))
    space.features = [Vector.of(enumerate(totals.rows[label])) for label in names]
    lines = [""] * count
    for comparison in comparisons:
        lines[comparison.line] = str(comparison)
    return Model(space, TrajectoryRanking(lines, comparisons, {label: [j] for j, label in enumerate(names)}))


def _decided(totals: Totals, terms: Sequence[str], comparisons: Sequence[Comparison]) -> Result:
    """Decide on the totals as they stand, and again with exact ones wherever the answer leaned on an estimate."""
    while True:
        model = _model(totals, terms, comparisons, len(comparisons))
        verdict = decide(model, engine := Engine("auto", model.space))
        if isinstance(verdict, Refuted) and isinstance(verdict.certificate, Weighting):
            blamed = {(f.better, f.worse) for f in verdict.certificate.weights if isinstance(f, Ordered)}
            if totals.rough.isdisjoint(names := {label for pair in blamed for label in pair}):
                return report(model, engine, verdict)
            totals.refine(names)
            model = _model(totals, terms, [c for c in comparisons if (c.better, c.worse) in blamed], len(comparisons))
            if isinstance(verdict := decide(model, engine), Refuted | Unknown):
                return report(model, engine, verdict)
        elif not (doubts := _doubts(model, totals, result := report(model, engine, verdict))):
            return result
        else:
            totals.refine(label for each in doubts for label in (each.better, each.worse))


def _compromise(totals: Totals, terms: Sequence[str], comparisons: Sequence[Comparison]) -> Result:
    model = _model(totals, terms, comparisons, len(comparisons))
    result = without_conflicts(model, Engine("auto", model.space))
    if not totals.rough:
        return result
    dropped = dict(result.dropped or {}) | {each.line: str(each) for each in _doubts(model, totals, result)}
    return replace(result, dropped=Frozen(sorted(dropped.items())), optimal=not dropped)


def _doubts(model: Model, totals: Totals, result: Result) -> list[Comparison]:
    """The comparisons whose lead the error of the totals could undo."""
    if not totals.rough or result.reward is None or not isinstance(rule := model.rule, TrajectoryRanking):
        return []
    weights = list((result.reward.weights or {}).values())
    returns, unit = trajectory_returns(rule, Vector.of(enumerate(model.space.entries(weights))), ONE)
    reach = 2 * unit * sum((abs(weight) * error for weight, error in zip(weights, totals.errors)), ZERO) // 1
    near = (each for each in rule.comparisons if returns[each.better] - returns[each.worse] <= reach)
    return [each for each in near if each.better in totals.rough or each.worse in totals.rough]


def _with_ranges(result: Result, totals: Totals, comparisons: Sequence[Comparison]) -> Result:
    weights: Mapping[str, Fraction] = (result.reward and result.reward.weights) or {}
    if not any(weights.values()):
        return result
    place = {label: at for at, label in enumerate(totals.rows)}
    pairs = [(place[each.better], place[each.worse]) for each in comparisons if each.line not in (result.dropped or ())]
    ranges = weight_ranges(list(totals.rows.values()), pairs, list(weights.values()))
    notes = ("the ranges, but not the verdict, rest on totals rounded to about 12 digits",) if totals.rough else ()
    return replace(result, ranges=Frozen(zip(weights, ranges)), notes=(*result.notes, *notes))
