"""From what a search found to a `Result`. Nothing is called checked here but what the checker has sealed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, assert_never

from rewardsmith._result import Result
from rewardsmith._text.refutation import explain, explain_values
from rewardsmith.core.parsing import Frozen
from rewardsmith.formats.certificates import write_certificate
from rewardsmith.formats.result import Status
from rewardsmith.proofs.certificates import Fact, facts_of
from rewardsmith.proofs.checked import CheckedMachine, CheckedRefutation, CheckedReward
from rewardsmith.search.convex.simplify import without_idle_weights
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.session import Engine
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict, blamed_lines
from rewardsmith.search.optimize.hitting_sets import Compromise
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.instance import Model
from rewardsmith.tasks.task import Rule


@dataclass(frozen=True)
class Reporter:
    """`notes` and `maps` are those of the input. A repair `keeps` weights that nothing depends on."""

    engine: Engine
    notes: Sequence[str]
    maps: tuple[str, ...] = ()
    keeps: bool = False

    def verdict(self, model: Model[Rule], verdict: Verdict | CheckedMachine) -> Result:
        """`model` is the question that a "no" or an "unknown" answers. A "yes" knows its own."""
        match verdict:
            case CheckedReward() | CheckedMachine():
                return self._checked(verdict)
            case Refuted():
                return self._checked(verdict.checked(model))
            case Exhausted(facts):
                return self._no(model, facts, explain_values(model, verdict), proof="solver")
            case Unknown(reason):
                return self._result(model, Status.UNKNOWN, reason=reason)
            case _:
                assert_never(verdict)

    def best(self, best: Best, objective: str) -> Result:
        model = best.reward.model
        if not model.finite and self.engine.name != "exact":
            self.engine.notes.append(f"{self.engine.name} decided the task, and exact found the optimum")
        certificate = None if best.certificate is None else write_certificate(best.certificate, model.rule)
        result = replace(self, keeps=self.keeps or objective == "sparse")._checked(best.reward)  # As it was measured.
        claims: dict[str, Any] = {"objective_value": best.value, "optimal": best.optimal, "certificate": certificate}
        return replace(result, objective=objective, bound=None if best.optimal else best.bound, **claims)

    def compromise(self, model: Model[Rule], compromise: Compromise | Verdict) -> Result:
        if not isinstance(compromise, Compromise):
            return self.verdict(model, compromise)
        result = self._checked(compromise.reward)
        dropped = result.dropped or Frozen()
        bound = Fraction(compromise.at_least) if compromise.at_least < len(dropped) else None
        return replace(result, dropped=dropped, objective="drop-conflicts", optimal=bound is None, bound=bound)

    def _checked(self, checked: CheckedReward | CheckedMachine | CheckedRefutation) -> Result:
        model = checked.model
        match checked:
            case CheckedReward():
                reward = model.space.reward((checked if self.keeps else without_idle_weights(checked)).weights)
                return self._result(model, Status.REALIZABLE, proof="checked", reward=reward, maps=self.maps)
            case CheckedMachine():
                result = self._result(
                    model, Status.REALIZABLE, proof="checked", machine=checked.machine, maps=self.maps
                )
                note = "no reward in the class realizes the task; the machine pays 0 or -1, whatever the class"
                return replace(result, notes=(*self.notes, note))
            case CheckedRefutation():
                certificate = write_certificate(checked.certificate, model.rule)
                story = explain(model, checked.certificate)
                return self._no(model, facts_of(checked.certificate), story, proof="checked", certificate=certificate)
            case _:
                assert_never(checked)

    def _no(self, model: Model[Rule], facts: Iterable[Fact], story: Sequence[str], **keys: Any) -> Result:
        keys["explanation"] = tuple(story)
        keys["conflict"] = tuple(model.rule.lines[line] for line in blamed_lines(model, facts))
        return self._result(model, Status.UNREALIZABLE, confirmed_by=self.engine.confirmed_by, **keys)

    def _result(self, model: Model[Rule], status: Status, **keys: Any) -> Result:
        """Every result states the conditions of its model."""
        if model.margin.kind is not None:
            keys |= {"margin": model.margin.size, "margin_kind": model.margin.kind}
        if model.pins:
            keys["pinned"] = Frozen({model.space.label(j): value for j, value in model.pins.items()})
        if model.dropped:
            keys["dropped"] = Frozen({line: model.rule.lines[line] for line in sorted(model.dropped)})
        notes = (*self.engine.choice, *self.notes, *self.engine.notes)
        return Result(status=status, backend=self.engine.name, notes=notes, **keys)
