"""Exports, pictures and notebook displays."""

import csv
import io
import warnings

import numpy as np
import pytest
from support import EXAMPLES, problem

import rewardsmith
from rewardsmith import Environment, PolicyOrder, Problem, RewardClass, Soap, design

NASTY = ["=1+1", "$\\frac$", "<b>x</b>", "\x1b[31mred"]
ROOMS = Environment({name: {"@go": NASTY[(i + 1) % 4], "stay": name} for i, name in enumerate(NASTY)}, NASTY[0], 0.9)
TOUR = Problem(ROOMS, Soap(allowed=dict.fromkeys(NASTY, "@go")))


def test_an_array_follows_the_order_of_states_and_actions():
    assert rewardsmith.to_numpy(TOUR, design(TOUR)).tolist() == [[0, -1]] * 4
    commute = rewardsmith.load(EXAMPLES / "commute.yaml")
    table = rewardsmith.to_numpy(commute, {"of": "transition", "table": {"road": {"walk": {"work": 2}}}}, np.float32)
    assert (table.shape, table[1, 0, 2], table.sum()) == ((3, 3, 3), 2, 2)


def test_rounding_that_breaks_a_tie_warns_and_harmless_rounding_does_not():
    fork = Environment({"s": {"a": {"x": "1/3", "y": "2/3"}, "b": "z"}, "x": {}, "y": {}, "z": {}}, "s", 0.9)
    policies = {"a": {"s": "a"}, "b": {"s": "b"}}
    reward = {"of": "next_state", "table": {"x": 1, "z": "1/3"}}
    with pytest.warns(rewardsmith.RoundingWarning):
        rewardsmith.to_numpy(Problem(fork, PolicyOrder(policies, ["a = b"])), reward)
    with warnings.catch_warnings(action="error"):
        rewardsmith.to_csv(Problem(fork, PolicyOrder(policies, ["a >= b"])), reward)


def test_names_cannot_become_formulas_markup_or_terminal_codes():
    result = design(TOUR)
    rows = list(csv.reader(io.StringIO(rewardsmith.to_csv(TOUR, result))))
    assert rows[1:3] == [["'=1+1", "'@go", "0.0", "0", "1"], ["'=1+1", "stay", "-1.0", "-1", "1"]]
    assert "&lt;b&gt;x" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert "\x1b" not in str(result) + str(rewardsmith.audit(TOUR, {"table": {}}))


def test_names_are_drawn_as_text_in_a_table_and_in_bars():
    features = {name: {name: {"stay": 1}} for name in NASTY}
    for each in (TOUR, Problem(ROOMS, TOUR.task, RewardClass(features=features))):
        figure = rewardsmith.plot(each, design(each))
        figure.savefig(io.BytesIO())
        assert "$\\frac$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


@pytest.mark.parametrize("of", ["next_state", "state_action"])
def test_arrows_on_a_grid_point_the_way_of_the_optimal_actions(of):
    cliff = problem(
        {
            "environment": {"gymnasium": "CliffWalking-v1", "discount": 0.9},
            "task": {"type": "soap", "optimal_for": "native"},
            "reward": {"of": of},
        }
    )
    arrows = rewardsmith.plot(cliff, design(cliff)).axes[0].collections[-1]
    headings = {(x, y): (np.sign(u), np.sign(v)) for x, y, u, v in zip(arrows.X, arrows.Y, arrows.U, arrows.V)}
    assert [headings[cell] for cell in [(0, 3), (5, 2), (11, 2)]] == [(0, -1), (1, 0), (0, 1)]
