"""Cutting planes: solve the rows so far, let the checker find what the candidate breaks, and add those rows."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from rewardsmith._design.engine import Engine, Exhausted, Realized, Refuted, Verdict
from rewardsmith._design.polish import polished
from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.errors import InternalError
from rewardsmith.proofs.certificates import Fact, Margin, Ordered
from rewardsmith.proofs.realization import breaches, realizes
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.reductions.selection import guesses, obstruction, reduction_for
from rewardsmith.solvers.exact import candidates, hint
from rewardsmith.solvers.system import Feasible, Infeasible, Row, System, Unknown
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.space import Weights

_GUESS_FROM = 300  # Pairs. With fewer, finite values go straight to an engine.


def decide(model: Model, engine: Engine) -> Verdict:
    if (certificate := obstruction(model)) is not None:
        return Refuted(certificate)
    finite = model.space.finite
    if engine.may_guess and (not finite or len(model.layout.state_of) >= _GUESS_FROM):
        for weights in guesses(model):
            if realizes(model, weights):
                return Realized(weights)
    search = Search(reduction_for(model))
    if finite and (verdict := _without_values(model.relaxed(), search)) is not None:
        return verdict
    verdict = search.run(engine)
    return Realized(polished(model, verdict.weights)) if isinstance(verdict, Realized) and not finite else verdict


def _without_values(real: Model, finite: "Search") -> Verdict | None:
    """Why even real rewards fail, if they do. An order's rows are complete, and the finite search needs them anyway."""
    engine = Engine("auto", real.space)
    if not isinstance(real.rule, Order):
        verdict = Search(reduction_for(real)).run(engine)
        return None if isinstance(verdict, Realized) else verdict
    outcome = engine.solve(System(real.space.domains, finite.rows()))
    if isinstance(outcome, Infeasible):
        return Refuted(finite.reduction.weighting(finite.keys, outcome.multipliers or {}))
    return outcome if isinstance(outcome, Unknown) else None


class Search:
    def __init__(self, reduction: Reduction[Any]) -> None:
        self.reduction, self.model = reduction, reduction.model
        self.keys: list[Any] = reduction.seeds()

    def rows(self, margin: Margin | None = None) -> list[Row]:
        return [self.reduction.row(key, margin and margin.size) for key in self.keys]

    def passes(self, weights: Weights, margin: Margin | None = None) -> bool:
        """Whether the checker passes a solution of the exact rows. If not, there are now more rows."""
        if (added := self._cut(weights, margin)) == 0:
            raise InternalError("the checker rejects a solution of the linear system")
        return added is None

    def _cut(self, weights: Weights, margin: Margin | None) -> int | None:
        if not (found := list(islice(breaches(self.model, weights, margin), self.reduction.cuts_per_round))):
            return None
        before = len(self.keys)
        self.keys = list(dict.fromkeys([*self.keys, *(key for each in found for key in self.reduction.cuts(each))]))
        return len(self.keys) - before

    def run(self, engine: Engine, margin: Margin | None = None) -> Verdict:
        if engine.may_guess and not self.model.space.finite and margin is None:
            with suppress(FloatingPointError, OverflowError):
                if (weights := self._in_floats()) is not None:
                    return Realized(weights)
        while True:
            match engine.solve(System(self.reduction.domains, self.rows(margin))):
                case Feasible(point):
                    if self.passes(weights := self.reduction.weights(point), margin):
                        return Realized(weights)
                case Infeasible(multipliers) if multipliers is not None:
                    return Refuted(self.reduction.weighting(self.keys, multipliers))
                case Infeasible():
                    return self._exhausted(margin)
                case Unknown() as outcome:
                    return outcome

    def _in_floats(self) -> Weights | None:
        """The same loop on sketched rows. If it fails, only the rows that seem to conflict stay, for an exact start."""
        reduction = self.reduction
        while True:
            ties = [key for key in self.keys if reduction.relation(key) == "="]
            rough = [key for key in self.keys if reduction.relation(key) != "="]
            if not rough or not reduction.domains or (sketch := reduction.sketch(rough)) is None:
                return None
            from rewardsmith.solvers.cone import Blocked, Cone

            cone = Cone(System(reduction.domains, [reduction.row(key) for key in ties]), sketch)
            found = hint(cone)
            for point in candidates(cone, found):
                if all(domain.admits(x) for domain, x in zip(reduction.domains, point)):
                    if (added := self._cut(weights := reduction.weights(point), None)) is None:
                        return weights
                    if added:
                        break
            else:
                if isinstance(found, Blocked):
                    blamed = set(found.rows)
                    self.keys = ties + [key for i, key in enumerate(rough) if i in blamed or reduction.essential(key)]
                return None

    def _exhausted(self, margin: Margin | None) -> Exhausted:
        from rewardsmith.solvers.conflict import small_conflict

        rule, facts = self.model.rule, [self.reduction.fact(key) for key in self.keys]
        line_of = rule.first_lines() if isinstance(rule, Order) else {}

        def group(fact: Fact) -> object:
            return line_of[fact.better, fact.relation, fact.worse] if isinstance(fact, Ordered) else fact

        groups: dict[object, list[Row]] = {}
        for fact, row in zip(facts, self.rows(margin)):
            groups.setdefault(group(fact), []).append(row)
        few: Sequence[object] | None = None
        with suppress(TimeUp):
            few = small_conflict(self.reduction.domains, groups)
        blamed = set(groups if few is None else few)
        return Exhausted(list(dict.fromkeys(fact for fact in facts if group(fact) in blamed)), few is not None)
