"""Which columns of a log are terms, and which columns of preferences would change their meaning."""

import json

import numpy as np
import pandas as pd
import pytest
from support import run

from rewardsmith import InputError, fit

ROWS = [("steady", 2, 1), ("steady", 3, 0), ("rushed", 4, 3), ("rushed", 2, 2), ("rushed", 0, 1), ("idle", 0, 1)]
STEPS = pd.DataFrame(ROWS, columns=["trajectory", "gain", "wear"])
PAIRS = [("steady", "rushed"), ("rushed", "idle")]


@pytest.fixture(params=["file", "frame", "frames"])
def given(request, tmp_path):
    """A table of steps, in each form that has names for its columns."""

    def convert(frame):
        if request.param == "file":
            frame.to_csv(tmp_path / "steps.csv", index=False)
            return tmp_path / "steps.csv"
        return frame if request.param == "frame" else dict(list(frame.groupby("trajectory", sort=False)))

    return convert


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", [0, 1, 2, 3, 4, 5]),
        ("id", [1, 4, 2, 5, 6, 3]),
        ("Unnamed: 0", [9, 2, 7, 3, 1, 4]),
        ("index", [3, 8, 9, 12, 20, 21]),
        ("level_1", [0, 1, 0, 1, 2, 0]),
    ],
)
def test_an_index_is_no_term(name, values, given):
    assert fit(given(STEPS.assign(**{name: values})), PAIRS).reward == fit(given(STEPS), PAIRS).reward


@pytest.mark.parametrize(
    "values",
    [
        [70, 71, 72, 73, 74, 75],
        [70, 72, 71, 73, 75, 90],
        [1, 2, 1, 2, 3, 1],
        [0, 4, 0, 4, 8, 0],
        [0.1, 0.1 + 0.1, 0.1, 0.2, 0.1 * 3, 0.1],
        [200, 199, 200, 199, 198, 200],
        [0, 0, 1, 1, 1, 2],
        [1.7e9 + x for x in (0.1, 0.5, 3, 3.2, 3.9, 8)],
    ],
)
def test_a_counter_is_refused_whatever_its_name_unless_it_is_called_a_term(values, given):
    steps = given(STEPS.assign(bonus=values))
    with pytest.raises(InputError, match="'bonus' counts"):
        fit(steps, PAIRS)
    assert list(fit(steps, PAIRS, terms=["wear", "bonus", "gain"]).reward.weights) == ["wear", "bonus", "gain"]
    assert fit(steps, PAIRS, terms=["gain", "wear"]).reward == fit(given(STEPS), PAIRS).reward


@pytest.mark.parametrize(
    ("name", "values"), [("step", [1] * 6), ("index", [0.5, 2, 1, 1, 3, 0]), ("time", [1, 3, 2, 3, 7, 1])]
)
def test_a_term_may_have_the_name_of_a_counter(name, values, given):
    assert name in fit(given(STEPS.assign(**{name: values})), PAIRS).reward.weights


def test_one_row_for_each_trajectory_may_happen_to_rise(given):
    steps = pd.DataFrame({"trajectory": ["a", "b", "c"], "gain": [1, 2, 3], "wear": [0, 0, 0]})
    assert fit(given(steps), [("c", "b"), ("b", "a")]).reward.weights["gain"] > 0


def test_data_frames_are_read_by_column_name():
    logs = {"good": pd.DataFrame({"gain": [3], "wear": [1]}), "bad": pd.DataFrame({"wear": [3], "gain": [1]})}
    weights = fit(logs, pd.DataFrame({"Worse": ["bad"], "Better": ["good"]})).reward.weights
    assert weights["gain"] > weights["wear"]
    renamed = fit(list(logs.values()), [(0, 1)], terms=["x", "y"]).reward.weights
    assert list(renamed.items()) == [("x", weights["gain"]), ("y", weights["wear"])]
    with pytest.raises(InputError, match="steps.bad: it lacks the column 'gain'"):
        fit(logs | {"bad": pd.DataFrame({"wear": [3]})}, [("good", "bad")])
    with pytest.raises(InputError, match="no column names"):
        fit(logs | {"bad": [[3, 1]]}, [("good", "bad")])


def test_a_short_float_keeps_its_meaning_beside_a_long_one():
    logs = [pd.DataFrame({"x": np.array(x, np.float32), "y": np.zeros(len(x))}) for x in ([0.1, 0.2], [0.3])]
    assert fit(logs, [(0, 1)]).status == "unrealizable"


@pytest.fixture(params=["file", "frame"])
def preferences(request, tmp_path):
    def with_column(name, values):
        frame = pd.DataFrame([*PAIRS, ("steady", "idle")], columns=["better", "worse"]).assign(**{name: values})
        frame.to_csv(tmp_path / "preferences.csv")
        return frame if request.param == "frame" else tmp_path / "preferences.csv"

    return with_column


@pytest.mark.parametrize("values", [[1, 0.5, 0], [1, -1, 1], [0.9, None, 0.6], [True, False, False], ["0,9", "1", "1"]])
def test_a_column_that_grades_preferences_is_refused_whatever_its_name(values, preferences):
    with pytest.raises(InputError, match="'remark' seems to grade"):
        fit(STEPS, preferences("remark", values))


@pytest.mark.parametrize("values", [[1, 1, 1], [3, 7, 12], ["close", None, "clear"], [-1, 0.5, 1]])
def test_another_column_of_preferences_is_ignored_with_a_note(values, preferences):
    result = fit(STEPS, preferences("label", values))
    assert result.status == "realizable"
    assert result.notes[0].endswith("ignored the column 'label'")


def test_the_command_picks_terms(tmp_path):
    STEPS.assign(weather="fog").to_csv(tmp_path / "s.csv")
    pd.DataFrame(PAIRS, columns=["better", "worse"]).to_csv(tmp_path / "p.csv")
    done = run("fit", tmp_path / "s.csv", tmp_path / "p.csv", "--terms", "gain, wear", "--json")
    assert list(json.loads(done.stdout)["reward"]["weights"]) == ["gain", "wear"]
