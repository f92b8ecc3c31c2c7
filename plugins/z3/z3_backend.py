"""Z3 as a backend of rewardsmith."""

import math
from fractions import Fraction
from operator import eq, ge, gt

import z3

from rewardsmith import Deadline, Feasible, Infeasible, System, Unknown

RELATIONS = {">": gt, ">=": ge, "=": eq}


class Z3:
    """Real rewards and finite values, by Z3's linear arithmetic."""

    name = "z3"
    version = f"Z3 {z3.get_version_string()}"

    def refuses(self, system: System) -> str | None:
        return None

    def solve(self, system: System, deadline: Deadline) -> Feasible | Infeasible | Unknown:
        context = z3.Context()
        solver = z3.SolverFor("QF_LRA", ctx=context)
        xs = [z3.Real(f"x{j}", context) for j in range(len(system.domains))]
        for x, (low, high, values) in zip(xs, system.domains):
            if low is not None:
                solver.add(x >= low)
            if high is not None:
                solver.add(x <= high)
            if values is not None:
                solver.add(z3.Or([x == value for value in values]), x >= min(values), x <= max(values))
        for terms, relation, constant in system.rows:
            if deadline.expired:
                return Unknown("the time limit ran out")
            total = z3.Sum([z3.RealVal(0, context), *(c * xs[j] for j, c in terms.items())])
            solver.add(RELATIONS[relation](total, constant))
        if deadline.remaining < math.inf:
            solver.set(timeout=math.ceil(1000 * deadline.remaining) + 1)
        verdict = solver.check()
        if verdict == z3.sat:
            return Feasible([Fraction(solver.model().eval(x, True).as_fraction()) for x in xs])
        return Infeasible() if verdict == z3.unsat else Unknown(solver.reason_unknown())
