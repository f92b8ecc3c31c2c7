"""One small forged result for each guard of the checkers, and beside them honest results that lie on the guards."""

from fractions import Fraction

import pytest
from corpus import (
    COIN,
    FEATURES,
    FORK,
    LINE,
    RING,
    SHOP,
    XOR,
    above,
    allowed,
    below,
    change,
    circuit,
    clauses,
    detour,
    diets,
    gap,
    machine,
    no,
    obstructed,
    ordered,
    pays,
    posed,
    refuted,
    shop,
    soap,
    weighs,
    weighting,
    widest,
    yes,
)
from support import with_floats

from rewardsmith import Result, verify
from rewardsmith._checking.verify import recheck
from rewardsmith.formats.certificates import read_certificate, write_certificate

TEA = shop("tea > jam")
CIRCLE = shop("tea > jam", "jam > tea", "tea > oats")
BOTH = [ordered("tea > jam"), ordered("jam > tea")]
BOXED = shop("tea > jam", bounds=[0, 1])
BINARY = shop("tea > jam", values=[0, 1])
TASTES = shop("tea > jam", features=FEATURES)
DROP = {"dropped": {"1": "jam > tea"}, "objective": "drop-conflicts"}
MOVED = [change("shop.tea", 0, 2), change("R(shop, jam)", 4, 1)]

LEFT = {"top": "l", "left": "x", "right": "x"}
LEFT_TWIN = LEFT | {"right": "y"}
RIGHT = {"top": "r", "left": "x", "right": "x"}
LITERAL = soap(FORK, {"p": LEFT})
WITH_TWIN = soap(FORK, {"p": LEFT, "q": LEFT_TWIN})
LOOSE = soap(FORK, {"p": LEFT}, ignore_unreached=True)
KEEP_LEFT = allowed(FORK, {"top": ["l"], "left": ["x"]})
LEFT_PAYS = {"top": {"r": -1}, "left": {"y": -1}}
XX, YY = {"a": "x", "b": "x"}, {"a": "y", "b": "y"}
ONE = soap(LINE, {"xx": XX})
ONE_BY_STATE = soap(LINE, {"xx": XX}, of="state")
TWO = {"xx": XX, "xy": XOR["xy"]}
EQUAL, RANGE = soap(LINE, TWO), soap(LINE, TWO, "range")
XOR_EQUAL, XOR_RANGE = soap(LINE, XOR), soap(LINE, XOR, "range")
XOR_FACTS = [above("xy"), above("yx"), below(XX), below(YY)]
X_PAYS = {"a": {"x": 1, "y": -1}, "b": {"x": 1, "y": -1}}
REMEMBERS = {"m": {"a x": ("x", 0), "a y": ("y", 0)}}
XOR_MACHINE = REMEMBERS | {"x": {"b x": ("x", -1), "b y": ("x", 0)}, "y": {"b x": ("y", 0), "b y": ("y", -1)}}
X_MACHINE = {"m": {"a x": ("m", 0), "a y": ("m", -1), "b x": ("m", 0), "b y": ("m", -1)}}
FORK_STEPS = {"top l": 0, "top r": -1, "left x": 0, "left y": -1, "right x": 0, "right y": 0}
FORK_MACHINE = {"m": {move: ("m", paid) for move, paid in FORK_STEPS.items()}}
TEA_LEADS = weighting(ordered("tea > jam"))
SPARSE = {"objective": "sparse", "margin": 2, "optimal": False}
BOXED_ONE = soap(LINE, {"xx": XX}, bounds=[0, 1])
B_GAP = [gap("b", "y"), gap("b", "x", -1)]
B_DETOUR = [detour("xx", "b", "y"), gap("b", "x", -1)]
BY_STATE = allowed(LINE, {"a": ["x"]}, of="state")
MYOPIC = soap(LINE | {"discount": 0}, {"p": {"a": "x"}, "q": {"a": "y"}}, ignore_unreached=True)
SKIP = LINE | {"transitions": LINE["transitions"] | {"a": {"x": "end", "y": "end"}}}
ZERO_FORK = {"m": dict.fromkeys(FORK_STEPS, ("m", 0))}
FROM_WEIGHTS = {"type": "soap", "optimal_for": {"weights": {"hot": 1}}}
NATIVE = SHOP | {"native_reward": pays(jam=1)["reward"]}
CHAIN = ["tea > jam", "jam > oats"]
STEEP = shop(*CHAIN, values=[0, 1])
JAM = [("-1", "weights", "0 1"), ("1", "weights", "1 1")]  # Jam is below 1, and it is not.
STAIRS = shop(*CHAIN, values=[0, 1, 2])
CIRCLE_LINES = ["tea > jam", "jam > tea"]
HAIR = Fraction(1, 10**30)
SUNK = {"b": {"x": 0, "y": -2}}
WALKS = posed(LINE, {"type": "policy_order", "policies": {"xx": XX, "yx": XOR["yx"]}, "order": ["xx > yx"]})
TWINS = posed(FORK, {"type": "policy_order", "policies": {"p": LEFT, "q": LEFT_TWIN}, "order": ["p > q"]})
SHORT_CUT = LINE | {"transitions": LINE["transitions"] | {"a": {"x": "b", "y": "end"}}}
SHORT_OR_LONG = {"long": XX, "short": XOR["yx"]}
PAST_ONE_WAY = LINE | {"transitions": {"a": {"x": "end", "y": "b"}, "b": {"x": "end"}, "end": {}}}
APART = COIN | {"transitions": {"a": {"x": "a", "y": "a"}, "b": {"x": "b", "y": "b"}}}
PORCH = COIN | {"start": "c", "transitions": COIN["transitions"] | {"c": {"x": COIN["start"], "y": "end"}}}
ONCE = {"a x": ("n", 0), "a y": ("k", 0), "b x": ("m", 0), "b y": ("m", -1)}
FROM_FIVE = [change("shop.tea", 5, 4), change("shop.jam", 3, 1)]
FROM_ONE = [change("shop.tea", 1, 4)]
FROM_BELOW = [change("shop.tea", -2, 2), change("shop.jam", 2, -2)]
TEA_IS_2 = [("1", "weights", "1 1"), ("2 -1", "weights", "0 1")]


def keeping(action, memory):
    """The steps of a memory in which only this action is best in a."""
    return {f"{s} {a}": (memory, -int(a != best)) for s, best in (("a", action), ("b", "x")) for a in "xy"}


def by_clauses(*steps, literals=("jam 1", "tea 2", "jam 2"), **keys):
    return refuted(clauses(literals, CHAIN, *steps), **keys)


FORGED = {
    # Rewards
    "a tie for a strict line": (TEA, pays()),
    "a tie of policies for a strict line": (diets("tea > jam"), pays()),
    "a lead for a tie": (shop("tea = jam"), pays(tea=1)),
    "a loss for a tie": (shop("tea = jam"), pays(jam=1)),
    "a loss for a weak line": (shop("jam <= tea"), pays(jam=1)),
    "the second link of a line": (shop("tea > jam > oats"), pays(tea=1)),
    "above the bounds": (BOXED, pays(tea=2)),
    "below the bounds": (BOXED, pays(jam=-1)),
    "outside a bound by name": (shop("tea > jam", features=FEATURES, bounds={"hot": [0, 1]}), weighs(0, 2)),
    "not among the values": (BINARY, pays(tea="1/2")),
    "of another kind": (shop("tea = jam"), yes({"shop": 1}, of="state")),
    "a table for features": (TASTES, pays(tea=1)),
    "weights with no features": (TEA, weighs(0, 1)),
    "weights beside a table, with no features": (
        TEA,
        pays(tea=1) | {"reward": pays(tea=1)["reward"] | {"weights": {}}},
    ),
    "a table that its weights do not give": (
        TASTES,
        pays() | {"reward": pays(tea=2)["reward"] | weighs(0, 1)["reward"]},
    ),
    "a weight for no feature": (TASTES, pays() | {"reward": {"weights": {"hot": 1, "cold": 1}}}),
    "a state that is not there": (TEA, yes({"shop": {"tea": 1}, "mill": {"tea": 1}})),
    "an action that is not there": (TEA, yes({"shop": {"tea": 1, "ale": 1}})),
    "no reward": (shop("tea = jam"), {"status": "realizable"}),
    "a yes on a solver's word": (TEA, pays(tea=1, proof="solver")),
    "a yes with a conflict": (TEA, pays(tea=1, conflict=["tea > jam"])),
    "a yes with a reason": (TEA, pays(tea=1, reason="tired")),
    "a yes with a certificate": (TEA, pays(tea=1, certificate=weighting())),
    "a twin ties": (LITERAL, yes(LEFT_PAYS)),
    "a blend ties": (XOR_EQUAL, yes({})),
    "a blend ties, by range": (XOR_RANGE, yes({})),
    "good policies differ": (EQUAL, yes({"a": {"x": 9}, "b": {"x": 1}})),
    "good policies differ, by start values": (EQUAL, yes({"a": {"x": 9}, "b": {"y": 1}}, margin=1)),
    "a bad policy beats the lesser good one": (RANGE, yes({"a": {"x": 1}, "b": {"x": 9}})),
    "a bad policy beats the lesser good one, listed first": (RANGE, yes({"a": {"x": 1}, "b": {"y": 9}})),
    "a forbidden action ties": (KEEP_LEFT, yes({"top": {"r": -1}})),
    "a detour pays": (KEEP_LEFT, yes(LEFT_PAYS | {"right": {"y": 2}})),
    "allowed actions differ": (allowed(FORK, {"top": ["l"]}), yes(LEFT_PAYS)),
    "it fails in the second environment": (
        allowed([FORK, FORK | {"discount": "0.9"}], {"top": ["l"]}),
        yes({"top": {"r": -3}, "right": {"x": 4, "y": 4}}),
    ),
    "a blend ties, at an action gap": (XOR_EQUAL, yes({}, margin=1, margin_kind="action")),
    "a bad policy beside a good one that is not optimal": (
        soap(FORK, {"p": LEFT, "q": RIGHT}, "range", ignore_unreached=True),
        yes({"top": {"l": 2}, "left": {"y": -2}, "right": {"y": -1}}),
    ),
    "not the native reward's best": (posed(NATIVE, {"type": "soap", "optimal_for": "native"}), pays(tea=1)),
    "not the best of some weights": (posed(SHOP, FROM_WEIGHTS, features=FEATURES), weighs(0, 0)),
    # Margins
    "short of the margin": (TEA, pays(tea=1, margin=2)),
    "policies short of the margin": (diets("tea > jam"), pays(tea=1, margin="2.1")),
    "a SOAP short of the margin": (ONE, yes(X_PAYS, margin="1.1")),
    "short of the action gap": (ONE, yes(X_PAYS, margin="2.1", margin_kind="action")),
    "a margin of 0": (TEA, pays(tea=1, margin=0)),
    "a negative margin": (TEA, pays(jam=1, margin=-2)),
    "a kind with no margin": (TEA, pays(tea=1, margin_kind="value")),
    "an action gap for an order": (TEA, pays(tea=1, margin=1, margin_kind="action")),
    "an action gap for a range": (RANGE, yes({"a": {"x": 1}}, margin=1, margin_kind="action")),
    "start values for allowed actions": (KEEP_LEFT, yes(LEFT_PAYS, margin="1/9", margin_kind="value")),
    # Objectives
    "a narrow margin called the widest": (TEA, pays(tea=1, **widest(1, ordered("tea > jam")))),
    "the widest with no certificate": (TEA, pays(tea=1, jam=-1, **widest(2))),
    "the widest by an empty weighting": (TEA, pays(tea=1, **widest(1, certificate=weighting()))),
    "a false certificate beside no claim of optimality": (
        TEA,
        pays(tea=1, **widest(1, ordered("tea > jam"), optimal=False)),
    ),
    "the widest outside the unit box": (TEA, pays(tea=3, **widest(3, ordered("tea > jam")))),
    "the widest below the unit box": (TEA, pays(jam=-2, **widest(2, ordered("tea > jam")))),
    "an inflated margin": (TEA, pays(tea=1, jam=-1, **widest(2, ordered("tea > jam"), objective_value=500))),
    "an inflated margin with a capital": (
        TEA,
        pays(tea=1, jam=-1, **widest(2, ordered("tea > jam"), objective_value=500) | {"objective": "Margin"}),
    ),
    "another objective's optimum": (
        ONE,
        yes(X_PAYS, **widest(2, gap("b", "y"), gap("b", "x", -1), objective="action-gap") | {"objective": "margin"}),
    ),
    "finite values with a wider margin than stated": (shop("tea > jam", values=[0, 5]), pays(tea=5, **widest(1))),
    "an objective that there is not": (TEA, pays(tea=1, objective="prettiest")),
    "a value with no objective": (TEA, pays(tea=1, objective_value=1)),
    "an optimum with no objective": (TEA, pays(tea=1, optimal=True)),
    "a false norm": (TEA, pays(tea=1, jam=-1, objective="sparse", objective_value=0)),
    "a false distance": (TEA, pays(tea=2, jam=1, objective="l1", objective_value=3, changes=MOVED)),
    "a false largest change": (TEA, pays(tea=2, jam=1, objective="max", objective_value=5, changes=MOVED)),
    "dropping lines of a SOAP": (ONE, yes(X_PAYS, objective="drop-conflicts")),
    "a false count of lines": (CIRCLE, pays(tea=1, **DROP, objective_value=2)),
    "a line dropped for nothing": (
        CIRCLE,
        pays(tea=1, **DROP | {"dropped": {"1": "jam > tea", "2": "tea > oats"}}, optimal=True),
    ),
    # Conditions and reports
    "a dropped line that is not there": (TEA, pays(tea=1, dropped={"40": "oats > jam"})),
    "a dropped line with other text": (CIRCLE, pays(tea=1, dropped={"1": "tea > oats"})),
    "a broken line that is not dropped": (CIRCLE, pays(tea=1, oats=1, **DROP)),
    "a pin that the reward leaves": (TEA, pays(tea=1, pinned={"shop.tea": 2})),
    "a pin that the reward exceeds": (TEA, pays(tea=3, pinned={"shop.tea": 2})),
    "a pin of a whole state": (TEA, pays(tea=1, pinned={"shop": 1})),
    "a pin of nothing": (TEA, pays(tea=1, pinned={"mill": 0})),
    "a pin outside the bounds": (BOXED, no(ordered("tea > jam"), pinned={"shop.tea": -5})),
    "two pins of one entry": (TEA, no(ordered("tea > jam"), pinned={"shop.tea": 1, "shop": 0})),
    "a change to another value": (TEA, pays(tea=1, changes=[change("shop.tea", 0, 2)])),
    "a change of nothing": (TEA, pays(tea=1, changes=[change("shop.tea", 1, 1)])),
    "a change twice": (TEA, pays(tea=1, changes=[change("shop.tea", 0, 1)] * 2)),
    "a change of a pin": (TEA, pays(tea=1, pinned={"shop.tea": 1}, changes=[change("shop.tea", 0, 1)])),
    "a change of a whole state": (TEA, pays(tea=1, changes=[change("shop", 0, 1)])),
    "a weight below its range": (TASTES, weighs(1, 4, ranges={"sweet": ["1/2", 1]})),
    "a weight above its range": (TASTES, weighs(1, 4, ranges={"sweet": [0, "1/5"]})),
    "a range of no unknown": (TEA, pays(tea=1, ranges={"pub": [-1, 1]})),
    "a range that a weight lies below": (TEA, pays(tea=1, ranges={"shop.tea": [2, None]}, range_kind="alone")),
    "a range that holds only as a share": (TEA, pays(tea=2, ranges={"shop.tea": [None, 1]}, range_kind="alone")),
    "a kind of range with none": (TEA, pays(tea=1, range_kind="alone")),
    "a range of nothing but zeros": (shop("tea = jam", features=FEATURES), weighs(0, 0, ranges={"hot": [-1, 1]})),
    "an unknown with a reward": (TEA, pays(tea=1, status="unknown")),
    "a solver's no with a certificate": (BINARY, no(ordered("tea > jam"), proof="solver")),
    "a solver's no with a line that is not there": (
        BINARY,
        {"status": "unrealizable", "proof": "solver", "conflict": ["oats > tea"]},
    ),
    # Weightings
    "no certificate": (CIRCLE, {"status": "unrealizable", "proof": "checked"}),
    "an empty weighting": (TEA, no()),
    "an empty weighting under a margin": (TEA, no(margin=1)),
    "a strict fact of weight 0": (TEA, no(ordered("tea > jam", 0))),
    "a sum that does not cancel": (TEA, no(ordered("tea > jam"))),
    "uneven weights": (CIRCLE, no(ordered("tea > jam", 2), ordered("jam > tea"))),
    "only weak facts": (shop("tea >= jam", "jam >= tea"), no(ordered("tea >= jam"), ordered("jam >= tea"))),
    "a negative weight on a strict fact": (
        shop("tea > jam", "tea > oats", "jam > oats"),
        no(ordered("tea > jam"), ordered("jam > oats"), ordered("tea > oats", -1)),
    ),
    "a negative weight on a weak fact": (
        shop("tea > jam", "tea >= jam"),
        no(ordered("tea > jam"), ordered("tea >= jam", -1)),
    ),
    "a weight that is not whole": (CIRCLE, no(ordered("tea > jam", "1/2"), ordered("jam > tea", "1/2"))),
    "a line that the order lacks": (TEA, no(*BOTH)),
    "a weak line taken as strict": (shop("tea >= jam", "jam >= tea"), no(*BOTH)),
    "a dropped line used": (CIRCLE, no(*BOTH, dropped={"1": "jam > tea"})),
    "an environment that is not there": (CIRCLE, no(ordered("tea > jam"), ordered("jam > tea", environment=1))),
    "a negative environment": (CIRCLE, no(ordered("tea > jam"), ordered("jam > tea", environment=-1))),
    "bounds that leave room": (BOXED, no(ordered("tea > jam"))),
    "a margin that the bounds just allow": (BOXED, no(ordered("tea > jam"), margin=1)),
    "a margin that the bounds just allow, weighted": (BOXED, no(ordered("tea > jam", 3), margin=1)),
    "a margin counted on a weak fact": (shop("tea >= jam", bounds=[0, 1]), no(ordered("tea >= jam"), margin=2)),
    "a bound on the wrong side": (shop("tea > jam", bounds=[0, None]), no(ordered("tea > jam"))),
    "a fact of a SOAP in an order": (diets("tea > jam"), no(above("tea"), below({"shop": "tea"}))),
    "a gap in an order": (diets("tea > jam"), no(gap("shop", "tea"))),
    "a fact of an order in a SOAP": (ONE, no(ordered("xx > xx"))),
    "a fact of no kind": (CIRCLE, no(*BOTH, ordered("tea > oats", 0) | {"kind": "obvious"})),
    "a certificate of no kind": (CIRCLE, refuted(weighting(*BOTH) | {"kind": "obvious"})),
    "a certificate of a later format": (CIRCLE, refuted(weighting(*BOTH) | {"format": 2})),
    "a no with a reward": (CIRCLE, no(*BOTH, reward=pays()["reward"])),
    "a no with an objective": (CIRCLE, no(*BOTH, objective="margin")),
    "a conflict that is not in the order": (CIRCLE, no(*BOTH, conflict=["tea > jam", "jam > tea", "jam > oats"])),
    "a conflict of lines that agree": (CIRCLE, no(*BOTH, conflict=["tea > jam", "tea > oats"])),
    "a good policy called bad": (ONE, no(above("xx"), below(XX))),
    "an unlisted policy called good": (ONE, no(above("yy"), below(YY))),
    "a threshold that does not cancel": (soap(LINE, {"xx": XX}, bounds=[0, 1]), no(below(YY))),
    "thresholds of two environments": (
        soap([LINE, LINE], XOR, "range"),
        no(above("xy"), above("yx"), below(XX, environment=1), below(YY, environment=1)),
    ),
    "a negative weight on a range": (
        soap(LINE, TWO, "range", features={"f": {"a": {"y": -1}, "b": {"x": "1/9"}}}),
        no(above("xx", -17), above("xy", 18), below(XOR["yx"])),
    ),
    "values that do not cancel": (soap(LINE, {"xx": XX}, bounds=[0, 1]), no(gap("b", "y"))),
    "a gap where good policies need not tie": (
        soap(LINE, TWO, "range", of="state"),
        no(gap("a", "y"), gap("a", "x", -1)),
    ),
    "start values under an action gap": (ONE_BY_STATE, no(above("xx"), below(YY), margin=1, margin_kind="action")),
    "start values for allowed actions, as facts": (
        allowed(LINE, {"a": ["x"]}, bounds=[0, 0]),
        no(below(YY), below(XOR["yx"], -1)),
    ),
    "a strict gap where no good policy goes": (
        allowed(FORK, {"top": ["l"]}, of="state"),
        no(gap("right", "y"), gap("right", "x", -1)),
    ),
    "a gap where no policy goes": (
        allowed(LINE | {"discount": 0}, {"a": ["x"]}, bounds=[1, 2]),
        no(gap("b", "x"), gap("b", "y", 0)),
    ),
    "a good policy at the threshold, called above it": (soap(LINE, TWO, "range", bounds=[0, 0]), no(above("xx"))),
    "a bad policy under an action gap": (
        soap(LINE, {"xx": XX}, bounds=[0, 1]),
        no(below(YY), margin=9, margin_kind="action"),
    ),
    "a good policy under an action gap": (
        soap(LINE, {"xx": XX}, bounds=[0, 1]),
        no(above("xx", 0), *B_GAP, margin=9, margin_kind="action"),
    ),
    "a bad policy among allowed actions": (BY_STATE, no(below(YY, 0), gap("a", "y"), gap("a", "x", -1))),
    "a gap in a state that no policy reaches": (
        allowed(SKIP, {"a": ["x"]}, of="state"),
        no(gap("a", "y"), gap("a", "x", -1), gap("b", "x", 0)),
    ),
    "a gap of an action that is not there": (BY_STATE, no(gap("a", "z"))),
    "a policy that is no mapping": (ONE, no(below(["x"]))),
    "a weight that is no number": (CIRCLE, no(*BOTH, ordered("tea > oats", "0/1/1"))),
    "a weight that is half a number": (CIRCLE, no(*BOTH, ordered("tea > oats", "0/x"))),
    "a weight that divides by zero": (CIRCLE, no(*BOTH, ordered("tea > oats", "0/0"))),
    "values that the bounds do not hold down enough": (BOXED_ONE, no(gap("b", "y"), margin=2, margin_kind="action")),
    "a threshold that the bounds do not hold down enough": (BOXED_ONE, no(below(YY), margin=2)),
    "values at discount 1 that the bounds do not hold down enough": (
        soap(LINE | {"discount": 1}, {"xx": XX}, bounds=[0, 1]),
        no(below(YY), margin=2),
    ),
    "values that features do not hold down enough": (
        soap(LINE, {"xx": XX}, features={"f": {"a": {"x": 3}}, "g": {"b": {"x": -2}}}, bounds=[-1, 0]),
        no(below(YY), margin=10),
    ),
    # Detours
    "a margin that a detour just allows": (BOXED_ONE, no(*B_DETOUR, margin="1/2")),
    "a gap taken for a detour": (BOXED_ONE, no(*B_GAP, margin=9)),
    "a detour by a good action": (BOXED_ONE, no(detour("xx", "b", "x"), margin=99)),
    "a detour from no policy": (BOXED_ONE, no(detour("yy", "b", "y"), gap("b", "x", -1), margin=9)),
    "a detour under an action gap": (BOXED_ONE, no(*B_DETOUR, margin="0.9", margin_kind="action")),
    "a detour where good policies need not tie": (
        soap(LINE, TWO, "range", bounds=[0, 1]),
        no(detour("xx", "a", "y"), margin=99),
    ),
    "a detour where a choice is not reached": (
        soap(FORK, {"p": LEFT}, "range", ignore_unreached=True, bounds=[0, 1]),
        no(detour("p", "left", "y"), gap("left", "x", -1), margin=9),
    ),
    # Circuits
    "a circuit that does not cancel": (diets("tea > jam", "jam > oats"), circuit("tea > jam", "jam > oats")),
    "a circuit with a negative weight": (
        diets("tea > jam", "jam > oats", "tea > oats"),
        circuit("tea > jam", "jam > oats", "tea > oats"),
    ),
    "a circuit whose strict fact has weight 0": (
        diets("tea >= jam", "jam >= tea", "tea > oats"),
        circuit("tea >= jam", "jam >= tea", "tea > oats"),
    ),
    "a circuit of weak facts": (diets("tea >= jam", "jam >= tea"), circuit("tea >= jam", "jam >= tea")),
    "a circuit of ties": (diets("tea = jam", "jam = tea"), circuit("tea = jam", "jam = tea")),
    "a circuit with two weightings": (CIRCLE, circuit("tea > jam", "jam > tea", "tea > jam")),
    "a circuit with a line that the order lacks": (diets("tea > jam"), circuit("tea > jam", "jam > tea")),
    "a circuit in no environment": (CIRCLE, circuit("tea > jam", "jam > tea", environment=1)),
    "an empty circuit": (CIRCLE, circuit()),
    "a circuit of a SOAP's facts": (XOR_RANGE, refuted({"kind": "circuit", "facts": XOR_FACTS})),
    # Clauses
    "no clauses": (STEEP, by_clauses()),
    "clauses that do not end in the empty one": (STEEP, by_clauses(*JAM)),
    "an empty clause from nothing": (STEEP, by_clauses(("", "by", ""))),
    "an empty clause from no facts": (STEEP, by_clauses(("", "weights", ""))),
    "clauses for more values than they hold of": (STAIRS, by_clauses(*JAM, ("", "by", "0 1"))),
    "clauses for real rewards": (shop(*CHAIN, bounds=[0, 1]), by_clauses(*JAM, ("", "by", "0 1"))),
    "a clause from the wrong fact": (STEEP, by_clauses(("-1", "weights", "1 1"), JAM[1], ("", "by", "0 1"))),
    "a clause with a negative weight": (STEEP, by_clauses(("-1", "weights", "1 -1"), JAM[1], ("", "by", "0 1"))),
    "a clause from a line that the order lacks": (
        shop("tea > jam", values=[0, 1]),
        by_clauses(*JAM, ("", "by", "0 1")),
    ),
    "a void clause from a line that the order lacks": (
        shop("jam > oats", values=[0]),
        by_clauses(("-1", "weights", "0 1"), ("", "weights", "1 1")),
    ),
    "propagation that stops short": (STEEP, by_clauses(*JAM, ("", "by", "0"))),
    "propagation from a clause with two literals open": (
        STAIRS,
        by_clauses(("1 -1", "weights", ""), ("-1 1", "weights", ""), ("", "by", "0 1")),
    ),
    "a clause that rests on itself": (STEEP, by_clauses(("", "by", "0"))),
    "a clause that rests on a later one": (STEEP, by_clauses(*JAM, ("", "by", "0 3"), ("", "by", "0 1"))),
    "a negative hint": (STEEP, by_clauses(*JAM, ("", "by", "0 -1"))),
    "a literal that is not there": (STEEP, by_clauses(("-1 4", "weights", "0 1"), *JAM, ("", "by", "1 2"))),
    "the literal 0": (STEEP, by_clauses(("0", "weights", "0 1"), *JAM, ("", "by", "1 2"))),
    "a literal of no unknown": (STEEP, by_clauses(*JAM, ("", "by", "0 1"), literals=["jam 1", "ale 1"])),
    "a fact that is not there": (STEEP, by_clauses(("-1", "weights", "0 1 2 0"), JAM[1], ("", "by", "0 1"))),
    "a negative fact": (STEEP, by_clauses(JAM[0], ("1", "weights", "-1 1"), ("", "by", "0 1"))),
    "a fact with no weight": (STEEP, by_clauses(("-1", "weights", "0 1 1"), JAM[1], ("", "by", "0 1"))),
    "hints that are no whole numbers": (STEEP, by_clauses(*JAM, ("", "by", "0 1.0"))),
    "clauses that are no list": (STEEP, refuted(clauses([], []) | {"clauses": "none"})),
    "facts that are no records": (STEEP, refuted(clauses([], [], ("", "weights", "0 1")) | {"facts": [1]})),
    "at least 1 taken for at least 2": (
        STAIRS,
        by_clauses(TEA_IS_2[0], ("-3", "weights", "0 1"), ("", "by", "0 1")),
    ),
    "below 2 taken for below 1": (STAIRS, by_clauses(TEA_IS_2[0], ("-3", "weights", "0 1"), ("", "by", "1 0"))),
    "a conflict that leaves out a line of the clauses": (
        STEEP,
        by_clauses(*JAM, ("", "by", "0 1"), conflict=CHAIN[:1]),
    ),
    "a least norm among values that is not": (
        shop("tea > jam", values=[0, 1, 2]),
        pays(tea=2, objective="sparse", optimal=True, certificate=clauses([], CHAIN[:1], ("", "weights", "0 1"))),
    ),
    # Bounds
    "a bound below the margin": (TEA, pays(tea=1, **widest(1, optimal=False, bound="1/2"))),
    "a bound that the reward itself passes": (TEA, pays(tea=1, **widest("1/4", optimal=False, bound="1/2"))),
    "a bound beside an optimum": (TEA, pays(tea=1, **widest(1, ordered("tea > jam"), bound=2))),
    "a bound that is too tight": (TEA, pays(tea=1, **widest(1, ordered("tea > jam"), optimal=False, bound="1.9"))),
    "a bound with no objective": (TEA, pays(tea=1, bound=0)),
    "a bound above the norm": (TEA, pays(tea=3, **SPARSE, bound=4)),
    "a bound below an optimum": (TEA, pays(tea=3, **SPARSE | {"optimal": True}, bound=1)),
    "a norm's bound that is too tight": (TEA, pays(tea=3, **SPARSE, bound="2.1", certificate=TEA_LEADS)),
    "a certificate for a norm that is not least": (TEA, pays(tea=3, **SPARSE, certificate=TEA_LEADS)),
    "a bound that forgets the steeper unknown": (
        shop("tea > jam", features={"sweet": {"shop": {"jam": 2}}, "hot": {"shop": {"tea": 1}}}),
        weighs(0, 3, **SPARSE, bound="1.1", certificate=TEA_LEADS),
    ),
    "a largest change's bound that is too tight": (
        TEA,
        pays(tea=2, objective="max", margin=2, changes=MOVED[:1], bound="1.1", certificate=TEA_LEADS),
    ),
    "a certificate for a distance from who knows where": (
        TEA,
        pays(tea=2, objective="l1", margin=2, bound=1, certificate=TEA_LEADS),
    ),
    "a bound above the lines dropped": (CIRCLE, pays(tea=1, **DROP, bound=2)),
    "a line dropped though it meets the margin just": (
        CIRCLE,
        pays(tea=2, margin=2, **DROP | {"dropped": {"1": "jam > tea", "2": "tea > oats"}}, optimal=True),
    ),
    "a weak line dropped for a margin": (
        shop("tea > jam", "oats >= jam"),
        pays(tea=2, margin=2, **DROP | {"dropped": {"1": "oats >= jam"}}, optimal=True),
    ),
    "a yes on a solver's word, with nothing else": (TEA, {"status": "realizable", "proof": "solver"}),
    "a solver's no with a line more than there are": (
        BINARY,
        {"status": "unrealizable", "proof": "solver", "conflict": ["tea > jam", "oats > tea"]},
    ),
    "a bound above a distance from who knows where": (TEA, pays(tea=2, objective="l1", objective_value=1, bound=2)),
    "a bound below the margin, with its certificate": (
        BINARY,
        pays(tea=1, **widest(1, optimal=False, bound="1/2", certificate=clauses([], [], ("", "weights", "")))),
    ),
    "one of a state's weights outside their range": (TEA, pays(tea=2, ranges={"shop": [1, 3]}, range_kind="alone")),
    "a conflict that leaves out a line of a circuit": (
        diets("tea > jam", "jam > tea"),
        circuit("tea > jam", "jam > tea") | {"conflict": ["tea > jam"]},
    ),
    "a circuit that is no list": (CIRCLE, refuted({"kind": "circuit"})),
    "a circuit with a weak fact of weight 0": (
        diets("tea > jam", "jam > tea", "tea >= oats"),
        circuit("tea >= oats", "tea > jam", "jam > tea"),
    ),
    "a fact that is no record": (CIRCLE, refuted({"kind": "circuit", "facts": [1]})),
    "a gap of another kind": (ONE_BY_STATE, no(gap("a", "y") | {"kind": "hunch"}, gap("a", "x", -1))),
    "a detour by a good action, of weight 0": (BOXED_ONE, no(*B_DETOUR, detour("xx", "a", "x", 0), margin=9)),
    "a strict gap off the good policies' way": (
        allowed(FORK, {"top": ["l"]}, features={"f": {"top": {"l": 1}}}),
        no(gap("right", "y"), gap("right", "x", 0), gap("left", "x", -1)),
    ),
    "a detour where one good policy misses a choice": (
        soap(SHORT_CUT, SHORT_OR_LONG, ignore_unreached=True, bounds=[0, 1]),
        no(detour("long", "b", "y"), gap("b", "x", -1), margin=99),
    ),
    "a bound that forgets how far the target is from the bounds": (
        shop("tea > jam", bounds=[1, 9]),
        pays(4, 1, 1, **SPARSE | {"objective": "l1"}, changes=FROM_FIVE, bound="0.1", certificate=TEA_LEADS),
    ),
    "a bound that forgets the room up to a bound": (
        shop("tea > jam", bounds=[-2, 2]),
        pays(2, -2, **SPARSE | {"objective": "l1"}, changes=FROM_BELOW, bound="6.1", certificate=TEA_LEADS),
    ),
    "a largest change among values that forgets a nearer value": (
        shop("tea > jam", values=[0, 5, 6, 9]),
        pays(9, 5, objective="max", changes=[change("shop.tea", 5, 9)], optimal=True, certificate=TEA_LEADS),
    ),
    "a threshold that one large entry does not hold down": (
        soap(LINE, {"xx": XX}, bounds=[0, 1]),
        no(below(YY), margin=2, pinned={"a.y": 0}),
    ),
    "a clause that forgets the larger values left": (
        shop("tea > jam", values=[0, 1, 2]),
        by_clauses(("-1", "weights", "0 1"), ("1", "weights", "0 1"), ("", "by", "0 1"), literals=["tea 0"]),
    ),
    "a literal denied by that of another unknown": (
        shop("tea > jam", values=[0, 1]),
        by_clauses(("-1", "weights", "0 1"), ("2", "weights", "0 1"), ("", "by", "0 1"), literals=["jam 1", "tea 1"]),
    ),
    "policies that differ only off their way, under a margin": (TWINS, yes({}, margin=1)),
    "policies a hair short of the margin": (WALKS, yes({"a": {"x": 2, "y": 1}}, margin=1 + HAIR)),
    "a bad policy ties with the lesser good one, below 0": (RANGE, yes(SUNK | {"a": {"x": -99, "y": -100}})),
    "a bad policy ties with a good one that is not optimal, below 0": (
        soap(FORK, {"p": LEFT, "q": RIGHT}, "range", ignore_unreached=True),
        yes({"top": {"l": -99, "r": -100}, "left": {"y": -2}, "right": {"y": -9}}),
    ),
    # Obstructions
    "a mimic whose first step no good policy takes": (ONE, obstructed("mimic", YY)),
    "a mimic that parts from each good policy in turn": (soap(RING, XOR), obstructed("mimic", XX)),
    "a mimic only beyond discount 0": (MYOPIC, obstructed("mimic", XX)),
    "a blend in a range that is one behaviour in only one environment": (
        soap([LINE | {"start": "end"}, LINE], XOR, "range"),
        obstructed("blend", XX, 1),
    ),
    "a twin that is listed": (WITH_TWIN, obstructed("twin", LEFT_TWIN, good="p")),
    "a twin that behaves otherwise": (WITH_TWIN, obstructed("twin", RIGHT, good="p")),
    "a twin with a state left out": (WITH_TWIN, obstructed("twin", {"top": "l", "left": "x"}, good="p")),
    "a twin where unreached states are ignored": (LOOSE, obstructed("twin", LEFT_TWIN, good="p")),
    "a twin of no policy": (LITERAL, obstructed("twin", LEFT_TWIN, good="q")),
    "a twin in no environment": (LITERAL, obstructed("twin", LEFT_TWIN, 1, good="p")),
    "a twin in an order": (diets("tea > jam"), obstructed("twin", {"shop": "jam"}, good="tea")),
    "a twin with an action that is not there": (LITERAL, obstructed("twin", LEFT | {"right": "z"}, good="p")),
    "a blend that is good": (EQUAL, obstructed("blend", XX)),
    "a blend with an unused action": (EQUAL, obstructed("blend", YY)),
    "a blend where good policies need not tie": (XOR_RANGE, obstructed("blend", XX)),
    "a mimic that memory tells apart": (XOR_EQUAL, obstructed("mimic", XX)),
    "a mimic that is good": (soap(COIN, XOR), obstructed("mimic", XOR["xy"])),
    "a mimic where good policies need not tie": (soap(COIN, XOR, "range"), obstructed("mimic", XX)),
    "an obstruction of no kind": (XOR_EQUAL, obstructed("cousin", XX)),
    # Machines
    "a machine that allows more than is allowed": (KEEP_LEFT, machine(**ZERO_FORK)),
    "a machine that fails in one environment": (soap([LINE, COIN], XOR), machine(**XOR_MACHINE)),
    "a machine that allows the opposite": (allowed(LINE, {"a": ["y"], "b": ["y"]}), machine(**X_MACHINE)),
    "a machine that allows a policy with other actions too": (
        ONE,
        machine(m=X_MACHINE["m"] | {"a y": ("m", 0)}),
    ),
    "a machine that pays nothing": (
        XOR_EQUAL,
        machine(**REMEMBERS, x={"b x": ("x", 0), "b y": ("x", 0)}, y={"b x": ("y", 0), "b y": ("y", 0)}),
    ),
    "a machine that misses a good policy": (EQUAL, machine(**X_MACHINE)),
    "a machine that misses an allowed policy": (allowed(LINE, {"a": ["x"]}), machine(**X_MACHINE)),
    "a machine for another policy": (soap(LINE, {"yy": YY}), machine(**X_MACHINE)),
    "a machine that lacks a step": (XOR_EQUAL, machine(**XOR_MACHINE | {"y": {"b x": ("y", 0)}})),
    "a machine beside a twin": (LITERAL, machine(**FORK_MACHINE)),
    "a machine for an order": (diets("tea = jam"), machine(m={f"shop {a}": ("m", 0) for a in ("tea", "jam", "oats")})),
    "a machine that fails, where loops must lose": (soap(LINE, {"yy": YY}, loops="lose"), machine(**X_MACHINE)),
    "a machine with pins": (XOR_EQUAL, machine(**XOR_MACHINE) | {"pinned": {"a.x": 5}}),
    "a machine with a margin": (XOR_EQUAL, machine(**XOR_MACHINE) | {"margin": 500}),
    "a machine with an objective": (XOR_EQUAL, machine(**XOR_MACHINE) | {"objective": "sparse"}),
    "a feature pinned as if it were an entry": (TASTES, weighs(0, 1, pinned={"R(hot)": 1})),
    "a circuit with a line that it does not need": (
        shop("tea > jam", "tea > oats", "tea = jam"),
        circuit("tea > jam", "tea > oats", "tea = jam"),
    ),
    "a SOAP's facts, for `only`": (soap(LINE, XOR, "only"), no(*XOR_FACTS)),
    "a machine beside a reward": (XOR_EQUAL, machine(**XOR_MACHINE) | {"reward": yes({})["reward"]}),
}

# Each with the keys that must be named as unchecked.
HONEST = {
    "a change to a state whose label is another's name": (
        allowed(
            SHOP | {"transitions": {"shop": {"stay": "shop", "go": "R(shop)"}, "R(shop)": {}}},
            {"shop": ["stay"]},
            of="next_state",
        ),
        yes({"shop": 1}, "next_state", objective="l1", optimal=False, changes=[change("R(shop)", 0, 1)]),
        "changes",
    ),
    "the policies of a table that came with weights": (
        posed(SHOP, {"type": "soap", "optimal_for": pays(tea=1)["reward"] | {"weights": {"hot": 1}}}),
        pays(tea=2),
    ),
    "a dropped line of which the reward obeys a part": (
        shop("tea > jam > oats", "oats > jam"),
        pays(tea=2, oats=1, objective="drop-conflicts", dropped={"0": "tea > jam > oats"}, optimal=True),
        "optimal",
    ),
    "a mimic with a step on which all agree": (
        soap(PORCH, {name: policy | {"c": "x"} for name, policy in XOR.items()}),
        obstructed("mimic", XX | {"c": "x"}),
    ),
    "clauses": (STEEP, by_clauses(*JAM, ("", "by", "0 1"), conflict=CHAIN)),
    "clauses with a fact given twice": (STEEP, by_clauses(("-1", "weights", "0 2 0 0"), JAM[1], ("", "by", "1 0"))),
    "clauses that lean on the order of values": (
        shop(*CHAIN, values=[0, 2]),
        by_clauses(("3", "weights", "1 1"), ("-1", "weights", "0 1"), ("", "by", "0 1"), ("", "by", "1 0")),
    ),
    "clauses that propagate twice": (
        shop(*CHAIN, values=[0, 1, 2]),
        by_clauses(*TEA_IS_2, ("-2", "weights", ""), ("2", "by", "0 1"), ("", "by", "0 1 2"), pinned={"shop.tea": 1}),
    ),
    "a least norm among values": (
        shop("tea > jam", values=[0, 1, 2]),
        pays(tea=1, objective="sparse", optimal=True, certificate=clauses([], CHAIN[:1], ("", "weights", "0 1"))),
    ),
    "a least norm that no values come under": (
        shop("tea >= jam", values=[1, 2]),
        pays(1, 1, 1, objective="sparse", optimal=True, certificate=clauses([], [], ("", "weights", ""))),
    ),
    "a circuit": (diets("tea > jam", "jam >= oats", "oats > tea"), circuit("tea > jam", "jam >= oats", "oats > tea")),
    "a circuit with its conflict": (CIRCLE, circuit("tea > jam", "jam > tea") | {"conflict": CIRCLE_LINES}),
    "a circuit whose tie has weight 0": (
        diets("tea > jam", "jam > tea", "tea = oats"),
        circuit("tea = oats", "tea > jam", "jam > tea") | {"conflict": [*CIRCLE_LINES, "tea = oats"]},
    ),
    "a circuit whose weights first come out below 0": (
        diets("tea > jam", "tea = jam"),
        circuit("tea > jam", "tea = jam"),
    ),
    "a circuit with uneven weights": (
        shop("tea > oats", "jam > oats", features={"f": {"shop": {"tea": 3, "jam": -2}}}),
        circuit("tea > oats", "jam > oats"),
    ),
    "clauses about a feature": (
        shop("tea > jam", features=FEATURES, values=[0]),
        refuted(clauses([], CHAIN[:1], ("", "weights", "0 1")) | {"literals": [{"unknown": "hot", "at_least": 1}]}),
    ),
    "a bound that counts how far the target is from the bounds": (
        shop("tea > jam", bounds=[1, 9]),
        pays(4, 1, 1, **SPARSE | {"objective": "l1"}, changes=FROM_ONE, bound="1.9", certificate=TEA_LEADS),
        "changes",
    ),
    "a bound on a distance from who knows where": (TEA, pays(tea=2, objective="l1", bound=1), "bound"),
    "ranges with an open end": (TEA, pays(tea=1, ranges={"shop.tea": [0, None]}, range_kind="alone"), "ranges"),
    "the best of a term": (
        posed(SHOP | {"terms": {"taste": pays(jam=1)["reward"]}}, {"type": "soap", "optimal_for": "taste"}),
        pays(jam=1),
    ),
    "a detour past a state with one action": (
        soap(PAST_ONE_WAY, {"p": {"a": "x", "b": "x"}}, bounds=[0, 1]),
        no(detour("p", "a", "y"), gap("a", "x", -1), margin=99),
    ),
    "policies just at the margin": (WALKS, yes({"a": {"x": 2, "y": 1}}, margin=1)),
    "a range that holds by a hair, below 0": (RANGE, yes(SUNK | {"a": {"x": -99, "y": -100 - HAIR}})),
    "a mimic that comes back to its states": (soap(APART, XOR), obstructed("mimic", XX)),
    "a mimic at discount 0": (
        soap(RING | {"discount": 0, "start": {"a": "1/2", "b": "1/2"}}, XOR),
        obstructed("mimic", XX),
    ),
    "a machine with spare memories for allowed actions": (
        allowed(RING, {"b": ["x"]}),
        machine(m=ONCE, n=keeping("x", "n"), k=keeping("y", "k")),
    ),
    "a circuit with a tie": (diets("tea > jam", "tea = jam"), circuit("tea = jam", "tea > jam")),
    "a margin past a detour": (BOXED_ONE, no(*B_DETOUR, margin="0.51")),
    "values that the bounds hold down": (BOXED_ONE, no(gap("b", "y"), margin="2.01", margin_kind="action")),
    "a threshold that the bounds hold down": (BOXED_ONE, no(below(YY), margin="2.01")),
    "values at discount 1": (soap(LINE | {"discount": 1}, {"xx": XX}, bounds=[0, 1]), no(below(YY), margin="2.01")),
    "values that features hold down": (
        soap(LINE, {"xx": XX}, features={"f": {"a": {"x": 3}}, "g": {"b": {"x": -2}}}, bounds=[-1, 0]),
        no(below(YY), margin="10.01"),
    ),
    "a margin past the values": (
        shop("tea > jam", values=[0, 1, 9], bounds=[None, 5]),
        no(ordered("tea > jam"), margin=2),
    ),
    "a bound on a margin": (TEA, pays(tea=1, **widest(1, ordered("tea > jam"), optimal=False, bound=2))),
    "a bound on a margin, with no certificate": (TEA, pays(tea=1, **widest("1/2", optimal=False, bound=1)), "bound"),
    "a margin narrower than the reward's": (TEA, pays(tea=1, **widest("1/2", optimal=False))),
    "a bound on a norm": (TEA, pays(tea=3, **SPARSE, bound="1.9", certificate=TEA_LEADS)),
    "a bound on a norm, where the bounds keep it from 0": (
        shop("tea > jam", bounds=[1, 9]),
        pays(tea=4, jam=1, oats=1, **SPARSE, bound="4.9", certificate=TEA_LEADS),
    ),
    "a bound on a norm, where the steeper unknown is held": (
        shop("tea > jam", features={"sweet": {"shop": {"jam": 2}}, "hot": {"shop": {"tea": 1}}}, bounds=["-1/2", 9]),
        weighs(0, 3, **SPARSE, bound="1.4", certificate=TEA_LEADS),
    ),
    "a bound on a largest change": (
        TEA,
        pays(tea=2, objective="max", margin=2, changes=MOVED[:1], bound="0.9", certificate=TEA_LEADS),
        "changes",
    ),
    "the least largest change among values": (
        shop("tea > jam", values=[0, 1, 2]),
        pays(tea=2, objective="max", margin=2, changes=MOVED[:1], optimal=True, certificate=TEA_LEADS),
        "changes",
    ),
    "a bound on a norm, with no certificate": (TEA, pays(tea=3, **SPARSE, bound=3), "bound"),
    "a bound of 0": (TEA, pays(tea=3, **SPARSE, bound=0)),
    "a distance with no value": (TEA, pays(tea=2, objective="l1")),
    "a pin by the feature's name": (TASTES, weighs(0, 1, changes=[change("hot", 0, 1)]), "changes"),
    "a sparse reward that drops a line it obeys": (
        TEA,
        pays(objective="sparse", optimal=True, dropped={"0": "tea > jam"}),
    ),
    "the native reward's best": (posed(NATIVE, {"type": "soap", "optimal_for": "native"}), pays(jam=1)),
    "the best of some weights": (posed(SHOP, FROM_WEIGHTS, features=FEATURES), weighs(0, 1)),
    "a machine that pays by history for allowed actions": (
        allowed(LINE, {"b": ["x"]}),
        machine(**REMEMBERS, x={"b x": ("x", 0), "b y": ("x", -1)}, y={"b x": ("y", 0), "b y": ("y", -2)}),
    ),
    "a policy that is silent": (XOR_RANGE, no(*XOR_FACTS[:2], below(None), below(YY))),
    "a strict line": (TEA, pays(tea="1e-30")),
    "weak lines at a tie": (shop("tea >= jam", "tea <= oats", "jam = oats"), pays()),
    "weak lines with a lead": (shop("tea \u2265 jam", "oats \u2264 tea", "jam == oats", "jam < tea"), pays(tea=1)),
    "at the bounds": (BOXED, pays(tea=1)),
    "a bound by name holds only its own": (shop("tea > jam", features=FEATURES, bounds={"hot": [0, 1]}), weighs(-9, 1)),
    "weights with their table": (TASTES, pays() | {"reward": pays(tea=2)["reward"] | weighs(0, 2)["reward"]}),
    "remarks": (TEA, pays(tea=1, backend="oracle", notes=["hm"]), "backend", "notes"),
    "at the margin": (TEA, pays(tea=2, margin=2)),
    "a margin leaves weak lines alone": (shop("tea > jam >= oats"), pays(tea=2, margin=2)),
    "policies at the margin": (diets("tea > jam"), pays(tea=1, margin=2)),
    "a SOAP at the margin": (ONE, yes(X_PAYS, margin=1)),
    "a SOAP at the action gap": (ONE, yes(X_PAYS, margin=2, margin_kind="action")),
    "a range whose good policies differ": (RANGE, yes({"a": {"x": 9}, "b": {"x": 1}}, margin="17/2")),
    "a range of one behaviour has an action gap": (
        soap(LINE, {"xx": XX}, "range"),
        yes(X_PAYS, margin=2, margin_kind="action"),
    ),
    "twins that are both listed": (WITH_TWIN, yes(LEFT_PAYS)),
    "unreached states ignored": (LOOSE, yes(LEFT_PAYS | {"right": {"y": "1.9"}})),
    "the widest margin": (TEA, pays(tea=1, jam=-1, **widest(2, ordered("tea > jam", 3)))),
    "the widest action gap": (ONE, yes(X_PAYS, **widest(2, gap("b", "y"), gap("b", "x", -1), objective="action-gap"))),
    "a margin not called the widest": (TEA, pays(tea=1, **widest(1, optimal=False))),
    "the widest among values": (shop("tea > jam", values=[0, 5]), pays(tea=5, **widest(5)), "optimal"),
    "a norm": (TEA, pays(tea=1, jam=-1, objective="sparse", objective_value=2, optimal=True), "optimal"),
    "a norm of 0 is least": (shop("tea = jam"), pays(objective="sparse", objective_value=0, optimal=True)),
    "an objective with no value": (TEA, pays(tea=1, objective="sparse", optimal=False)),
    "a distance": (TEA, pays(tea=2, jam=1, objective="l1", objective_value=5, changes=MOVED), "changes"),
    "a largest change": (TEA, pays(tea=2, jam=1, objective="max", objective_value=3, changes=MOVED), "changes"),
    "no change": (TEA, pays(tea=2, objective="max", objective_value=0, optimal=True, changes=[]), "changes"),
    "a distance from who knows where": (TEA, pays(tea=2, objective="l1", objective_value=7), "objective_value"),
    "a dropped line": (CIRCLE, pays(tea=1, **DROP, objective_value=1, optimal=True), "optimal"),
    "a line dropped for its margin": (
        CIRCLE,
        pays(tea=2, oats=1, margin=2, **DROP | {"dropped": {"1": "jam > tea", "2": "tea > oats"}}, optimal=True),
        "optimal",
    ),
    "more lines dropped than need be": (
        CIRCLE,
        pays(tea=1, **DROP | {"dropped": {"1": "jam > tea", "2": "tea > oats"}}),
    ),
    "a pin, under two names": (TEA, pays(tea=1, pinned={"shop.tea": 1, "R(shop, tea)": 1})),
    "weights at the ends of their ranges": (
        TASTES,
        weighs(-4, 1, ranges={"sweet": [-1, -1], "hot": ["1/4"] * 2}),
        "ranges",
    ),
    "a circle": (CIRCLE, no(*BOTH, conflict=["tea > jam", "jam > tea"])),
    "a circle across environments": (
        shop("tea > jam", "jam > tea", environment=[SHOP, SHOP]),
        no(ordered("tea > jam"), ordered("jam > tea", environment=1)),
    ),
    "a fact given in two parts": (CIRCLE, no(*BOTH, ordered("tea > jam", 2), ordered("jam > tea", 2))),
    "a fact whose negative part is outweighed": (CIRCLE, no(*BOTH, ordered("tea > jam"), ordered("tea > jam", -1))),
    "a conflict with a spare line": (
        CIRCLE,
        no(*BOTH, ordered("tea > oats", 0), conflict=["tea > jam", "jam > tea", "tea > oats"]),
        "conflict",
    ),
    "a negative weight on a tie": (shop("tea > jam", "tea = jam"), no(ordered("tea > jam"), ordered("tea = jam", -1))),
    "bounds that leave no room": (shop("tea > jam", bounds=[1, 1]), no(ordered("tea > jam"))),
    "a margin past the bounds": (BOXED, no(ordered("tea > jam", 3), margin="1.1")),
    "a weak line past the pins": (shop("tea >= jam"), no(ordered("tea >= jam"), pinned={"shop.tea": 0, "shop.jam": 1})),
    "thresholds": (XOR_RANGE, no(*XOR_FACTS)),
    "a negative weight on an equal SOAP": (
        soap(LINE, TWO, features={"f": {"a": {"y": -1}, "b": {"x": "1/9"}}}),
        no(above("xx", -17), above("xy", 18), below(XOR["yx"])),
    ),
    "gaps": (ONE_BY_STATE, no(gap("a", "y"), gap("a", "x", -1))),
    "a twin": (LITERAL, obstructed("twin", LEFT_TWIN, good="p")),
    "a blend": (XOR_EQUAL, obstructed("blend", XX)),
    "a mimic": (soap(COIN, XOR), obstructed("mimic", XX)),
    "a machine": (XOR_EQUAL, machine(**XOR_MACHINE)),
    "a machine for allowed actions": (KEEP_LEFT, machine(**FORK_MACHINE)),
}


@pytest.fixture(params=["main", "floats", "plain"])
def plain(request):
    with with_floats(request.param == "floats"):
        yield request.param == "plain"


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_result_is_rejected(name, plain):
    assert recheck(*FORGED[name], plain=plain).holds is False


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_result_verifies_and_what_is_not_confirmed_is_named(name, plain):
    problem, result, *unchecked = HONEST[name]
    found = recheck(problem, result, plain=plain)
    assert (found.holds, found.unchecked) == (True, tuple(unchecked)), found.message


@pytest.mark.parametrize(
    "result",
    [
        {"status": "unknown", "reason": "tired"},
        {"status": "unrealizable", "proof": "solver", "conflict": ["tea > jam"]},
    ],
)
def test_a_result_with_no_proof_is_neither_verified_nor_rejected(result, plain):
    found = recheck(BINARY, result, plain=plain)
    assert (found.holds, set(found.unchecked)) == (None, set(result))
    assert ("unknown" in found.message) == (result["status"] == "unknown" and not plain)


def test_the_message_says_who_confirmed_what_under_which_conditions():
    result = Result.from_dict(pays(tea=2, margin=2, pinned={"shop.tea": 2}, **DROP))
    conditions = " with margin 2 with shop.tea pinned, less 1 of its lines"
    assert verify(CIRCLE, result)
    assert recheck(CIRCLE, result).message == f"the reward realizes the task{conditions}"
    assert recheck(CIRCLE, result, plain=True).message == f"the plain checker confirms the result{conditions}"
    assert "margin 2" not in recheck(TEA, result, plain=True).message


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (HONEST["the widest margin"], "no reward within [-1, 1] does better:"),
        (HONEST["a bound on a margin"], "does better than 2:"),
        ((BINARY, pays(tea=1, **widest(1, ordered("tea > jam")))), "no reward of these values does better:"),
        (FORGED["a table for features"], "asks for weights over its features"),
        (FORGED["of another kind"], "asks for a reward of state_action"),
        (FORGED["above the bounds"], "is outside the class"),
        (FORGED["a tie for a strict line"], "fails the task"),
        (FORGED["no certificate"], "has no certificate"),
        (FORGED["two pins of one entry"], "pinned to two values"),
        (FORGED["an environment that is not there"], "no such environment"),
    ],
)
def test_the_message_gives_the_cause(case, words):
    assert words in recheck(*case[:2]).message


def test_a_status_that_there_is_not_is_rejected(plain):
    assert (
        recheck(TEA, Result(status="likely", reward=Result.from_dict(pays(tea=1)).reward), plain=plain).holds is False
    )


@pytest.mark.parametrize("name", [name for name, case in HONEST.items() if "certificate" in case[1]])
def test_an_honest_certificate_still_verifies_when_it_is_written_again(name):
    problem, result, *_ = HONEST[name]
    rule = problem._instance.rule
    written = write_certificate(read_certificate(result["certificate"], rule), rule)
    assert recheck(problem, result | {"certificate": written}).holds


def test_a_machine_has_no_other_status(plain):
    result = Result(status="likely", machine=Result.from_dict(machine(**XOR_MACHINE)).machine)
    assert recheck(XOR_EQUAL, result, plain=plain).holds is False
