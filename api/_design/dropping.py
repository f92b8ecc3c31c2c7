"""Give up as few lines of an order as possible.

Every conflict must lose a line, so the smallest set that meets all conflicts found so far is a lower bound. If the
rest of the order is realizable, that set is least; if not, there is a new conflict (implicit hitting sets).
Meanwhile any reward gives an upper bound: the lines that it breaks.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rewardsmith._design.engine import Engine, Exhausted, Realized, Refuted
from rewardsmith._design.explain import blamed_lines
from rewardsmith._design.search import decide
from rewardsmith.core.deadline import TimeUp, current
from rewardsmith.core.domain import Domain
from rewardsmith.core.errors import InputError, InternalError
from rewardsmith.core.numbers import ONE, ZERO
from rewardsmith.proofs.certificates import Ordered, Weighting
from rewardsmith.proofs.realization import breaches
from rewardsmith.proofs.refutation import refutes
from rewardsmith.reductions.selection import reduction_for
from rewardsmith.solvers.sat import Sat
from rewardsmith.solvers.system import Feasible, Row, System, Unknown
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.space import Weights

DEFAULT_SECONDS = 30


class Compromise(NamedTuple):
    weights: Weights
    dropped: frozenset[int]
    least: bool


def fewest_dropped(model: Model, engine: Engine) -> Compromise:
    if not isinstance(model.rule, Order):
        raise InputError("drop_conflicts: only an order has lines to give up; this task is a SOAP")
    best, bound = _settle(model, model.rule, [domain.closest(ZERO) for domain in model.space.domains]), 0
    conflicts: list[list[int]] = []
    with suppress(TimeUp):
        dropped = set[int]()
        while len(best.dropped) > bound:
            found = _conflict(model.without(dropped), engine)
            if isinstance(found, Realized):
                best = min(best, _settle(model, model.rule, found.weights), key=lambda each: len(each.dropped))
                while len(best.dropped) > bound and (hitting := _hitting_set(conflicts, bound)) is None:
                    bound += 1
                dropped = set(hitting or ()) if len(best.dropped) > bound else dropped
                continue
            if not conflicts:
                for weights in _guesses(model):
                    best = min(best, _settle(model, model.rule, weights), key=lambda each: len(each.dropped))
            conflicts.append(found)
            bound = max(bound, _disjoint(conflicts))
            blame = Counter(line for conflict in conflicts for line in conflict)
            dropped.add(max(found, key=lambda line: (line in best.dropped, blame[line], line)))
    return best._replace(least=len(best.dropped) <= bound)


def _settle(model: Model, rule: Order, weights: Weights) -> Compromise:
    facts = (breach.fact for breach in breaches(model, weights))
    broken = {(f.better, f.relation, f.worse) for f in facts if isinstance(f, Ordered)}
    return Compromise(weights, frozenset(c.line for c in rule.comparisons if c[:3] in broken), False)


def _conflict(model: Model, engine: Engine) -> Realized | list[int]:
    match verdict := decide(model, engine):
        case Realized():
            return verdict
        case Exhausted(facts):
            return blamed_lines(model, facts)
        case Refuted(Weighting() as certificate) if refutes(model, certificate):
            return blamed_lines(model, certificate.weights)
        case Unknown():
            raise TimeUp
    raise InternalError("the checker rejects a certificate")


def _disjoint(conflicts: list[list[int]]) -> int:
    taken, count = set[int](), 0
    for conflict in sorted(conflicts, key=len):
        if taken.isdisjoint(conflict):
            taken.update(conflict)
            count += 1
    return count


def _hitting_set(conflicts: list[list[int]], size: int) -> list[int] | None:
    column = {line: j for j, line in enumerate(sorted({line for conflict in conflicts for line in conflict}))}
    rows = [Row({column[line]: 1 for line in conflict}, ">=", 1) for conflict in conflicts]
    rows.append(Row(dict.fromkeys(column.values(), -1), ">=", -size))
    outcome = Sat().solve(System([Domain(values=(ZERO, ONE))] * len(column), rows), current())
    if isinstance(outcome, Unknown):
        raise TimeUp
    return [line for line, j in column.items() if outcome.point[j]] if isinstance(outcome, Feasible) else None


def _guesses(model: Model) -> Iterator[Weights]:
    """Rewards that break few lines in floats, where the order is too long to drop one conflict at a time."""
    reduction = reduction_for(model)
    with suppress(FloatingPointError, OverflowError):
        keys = [key for key in reduction.seeds() if reduction.relation(key) != "="]
        if keys and reduction.domains and not model.space.finite and (sketch := reduction.sketch(keys)) is not None:
            from rewardsmith.solvers.majority import majority_point

            point = majority_point(System(reduction.domains, []), sketch)
            yield [domain.closest(x) for domain, x in zip(reduction.domains, point)]
