"""A "no", told in the user's own names."""

from collections.abc import Iterable, Mapping, Sequence

from rewardsmith._design.engine import Exhausted
from rewardsmith.core.domain import FREE
from rewardsmith.core.errors import listing
from rewardsmith.core.numbers import brief, ratio
from rewardsmith.proofs.certificates import Above, Below, Blend, Certificate, Fact, Gap, Mimic, Ordered, Twin, Weighting
from rewardsmith.proofs.refutation import ceiling
from rewardsmith.tasks.acceptable import Acceptable, SoapRule
from rewardsmith.tasks.mdp import Layout, Policy
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order

_MOST = 12


def policy_text(layout: Layout, policy: Policy) -> str:
    return "{" + listing(f"{state}: {action}" for state, action in layout.names(policy).items()) + "}"


def blamed_lines(model: Model, facts: Iterable[Fact]) -> list[int]:
    """The first line of the order that states each fact."""
    if not isinstance(model.rule, Order):
        return []
    line_of = model.rule.first_lines()
    return sorted({line_of[f.better, f.relation, f.worse] for f in facts if isinstance(f, Ordered)})


def explain(model: Model, certificate: Certificate) -> list[str]:
    if isinstance(certificate, Weighting):
        return _weighting(model, certificate)
    assert isinstance(model.rule, SoapRule)
    good, layout = model.rule.sets[certificate.environment], model.layout
    bad, place = policy_text(layout, certificate.policy), _place(model, certificate.environment)
    match certificate:
        case Twin(_, key, policy):
            states = listing(layout.states[s] for s in policy if policy[s] != good.listed[key][s])
            return [
                f"The unlisted policy {bad} differs from {key} only in {states}, which neither reaches{place}.",
                "The two tie under every reward. To judge policies by what they do, set `ignore_unreached: true`.",
            ]
        case Blend(_, policy):
            return [
                f"The good policies together use every action of the bad policy {bad}{place}:",
                *_some([f"{layout.label(pair)}, as {_taker(good, pair)} does" for pair in _forks(good, policy)]),
                "So any Markov reward that makes them all optimal makes it optimal too.",
            ]
        case Mimic():
            return [
                f"Every history of the bad policy {bad} is also a good policy's{place}.",
                "So any reward that makes the good ones optimal, even one with memory, makes it optimal too.",
            ]


def explain_values(model: Model, verdict: Exhausted) -> list[str]:
    values = listing(map(brief, sorted({value for domain in model.space.domains for value in domain.values or ()})))
    head = f"Real rewards can realize the task; only the values {{{values}}} are at fault."
    if not verdict.few:
        return [head, "No small set of conflicting lines was found."]
    if isinstance(model.rule, Order):
        demands = [f"{model.rule.lines[line]}  (line {line + 1})" for line in blamed_lines(model, verdict.facts)]
    else:
        demands = _demands(model, verdict.facts)
    return [head, "No choice among them meets all of these:", *_some(demands)]


def _weighting(model: Model, weighting: Weighting) -> list[str]:
    space, weights = model.space, weighting.weights
    kind = "weighting of the features" if space.features is not None else f"reward of {space.of}"
    bounded = any(domain[:2] != FREE[:2] for domain in space.domains) and ceiling(model, weighting, None)
    if bounded and bounded.bounded:
        kind += f" within the bounds on {listing(map(space.label, bounded.bounded))}"
    if not isinstance(model.rule, Order):
        return [f"No {kind} meets all of these:", *_some(_demands(model, list(weights)))]
    lines = _comparisons(model, model.rule, weights)
    if bounded and bounded.bounded:
        return [f"No {kind} obeys all of these:", *_some(lines), "So weighted, the left sides never gain enough."]
    if len(lines) == 1:
        return [f"This cannot hold, since both sides collect the same under every {kind}:", *_some(lines)]
    return ["These cannot all hold:", *_some(lines), f"So weighted, both sides collect the same under every {kind}."]


def _comparisons(model: Model, rule: Order, weights: Mapping[Fact, int]) -> list[str]:
    line_of = rule.first_lines()
    largest = max(map(abs, weights.values()), default=1)
    unit = 1 if largest < 10**6 else largest
    facts = sorted((f for f in weights if isinstance(f, Ordered)), key=lambda f: line_of[f.better, f.relation, f.worse])
    return [
        f"{f.better} {f.relation} {f.worse}{_place(model, f.environment)}  "
        f"(line {line_of[f.better, f.relation, f.worse] + 1}, weight {brief(ratio(weights[f], unit))})"
        for f in facts
    ]


def _demands(model: Model, facts: Sequence[Fact]) -> list[str]:
    assert isinstance(model.rule, SoapRule)
    layout, lines = model.layout, []
    for fact in facts:
        good, place = model.rule.sets[fact.environment], _place(model, fact.environment)
        match fact:
            case Above(_, key):
                lines.append(f"{key} is good{place}")
            case Below(_, pairs):
                lines.append(f"{policy_text(layout, layout.policy(pairs))} is worse than every good policy{place}")
            case Gap(_, pair) if (first := good.reference.get(s := layout.state_of[pair], pair)) != pair:
                relation = "ties with" if pair in good.used[s] else "is better than"
                lines.append(
                    f"in {layout.states[s]}{place}, {layout.action_of[first]} {relation} {layout.action_of[pair]}"
                )
    return lines


def _forks(good: Acceptable, policy: Policy) -> list[int]:
    """The policy's pairs in states where good policies disagree."""
    return [pair for s, pair in sorted(policy.items()) if len(good.used[s]) > 1]


def _taker(good: Acceptable, pair: int) -> str:
    return next(key for key, behaviour in good.distinct.items() if pair in behaviour.values())


def _place(model: Model, e: int) -> str:
    return f" in environment {e + 1}" if len(model.mdps) > 1 else ""


def _some(lines: list[str]) -> list[str]:
    rest = [f"and {len(lines) - _MOST} more"] if len(lines) > _MOST else []
    return [f"  {line}" for line in lines[:_MOST] + rest]
