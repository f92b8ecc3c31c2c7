"""From a verdict to a `Result`. Every certificate passes the checker here."""

from typing import Any

from rewardsmith._design.engine import Engine, Exhausted, Realized, Refuted, Verdict
from rewardsmith._design.explain import blamed_lines, explain, explain_values
from rewardsmith._formats.certificates import write_certificate
from rewardsmith._result import Result, Status
from rewardsmith.core.errors import InternalError
from rewardsmith.core.numbers import brief
from rewardsmith.proofs.certificates import Margin, Weighting
from rewardsmith.proofs.refutation import refutes
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order


def report(model: Model, engine: Engine, verdict: Verdict, margin: Margin | None = None, **more: Any) -> Result:
    more |= {"backend": engine.name, "notes": (*engine.choice, *engine.notes)}
    if margin:
        more |= {"margin": margin.size, "margin_kind": margin.kind}
    match verdict:
        case Realized(weights):
            if not all(domain.admits(weight) for domain, weight in zip(model.space.domains, weights, strict=True)):
                raise InternalError("a reward lies outside its class")
            return Result(
                status=Status.REALIZABLE, proof="checked", reward=model.space.reward(weights), maps=engine.maps, **more
            )
        case Unknown(reason):
            return Result(status=Status.UNKNOWN, reason=reason, **more)
        case Refuted(certificate):
            if not refutes(model, certificate, margin):
                raise InternalError("the checker rejects a certificate")
            more |= {"proof": "checked", "certificate": write_certificate(certificate, model.layout)}
            facts, story = (
                list(certificate.weights) if isinstance(certificate, Weighting) else [],
                explain(model, certificate),
            )
        case Exhausted(facts):
            more["proof"], story = "solver", explain_values(model, verdict)
    if margin:
        story = [f"The task can be realized, but not with a margin of {brief(margin.size)}; ask for a smaller one."]
    lines = [model.rule.lines[line] for line in blamed_lines(model, facts)] if isinstance(model.rule, Order) else []
    more |= {"explanation": tuple(story), "conflict": tuple(lines), "confirmed_by": engine.confirmed_by}
    return Result(status=Status.UNREALIZABLE, **more)
