"""A PRISM model, built exactly by Storm. This runs in a child process, since Storm prints, and may crash."""

import math
import random
import tempfile
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from rewardsmith.core import limits
from rewardsmith.core.runtime.collector import paused_collection

_SAMPLES = 20_000  # Random states that are drawn to estimate how many an `init` block admits.
# The fewest admitted samples for that estimate to count. So many are double their mean with a probability below 1 in
# 10,000.
_LEAST_HITS = 40


class Built(NamedTuple):
    """This is a model that Storm built, in plain values that can leave the child process. Numbers are text.

    Choices are numbered state by state, and those of state s end before `last_choices[s]`. `rows` has each choice's
    next states and their probabilities.
    """

    states: list[str]
    initial: list[int]
    last_choices: list[int]
    choice_labels: dict[str, list[int]]
    rows: list[tuple[tuple[int, ...], tuple[str, ...]]]
    labels: dict[str, list[int]]
    rewards: dict[str, tuple[list[str], list[str]]]  # By state and by choice. Either may be empty.


def build(content: str, constants: str) -> Built | str:
    """Return the model of this PRISM text, or why there is none."""
    import stormpy

    try:
        with tempfile.TemporaryFile(buffering=0) as file:  # It has no name, so a killed process leaves nothing behind.
            file.write(content.encode())
            file.seek(0)
            program = stormpy.parse_prism_program(f"/dev/fd/{file.fileno()}", prism_compatibility=True, simplify=False)
        if (kind := program.model_type.name) not in ("MDP", "DTMC"):
            return f"it is a {kind}, and only an mdp or a dtmc can be imported"
        program, _ = stormpy.instantiate_constants(program, constants)
        if missing := [each.name for each in program.get_undefined_constants()]:
            return f"give `constants` for {', '.join(missing)}"
        if _has_too_many_starts(program) or _is_too_large(program):
            return f"it has more than the limit of {limits.PRISM_STATES:,} states"
        model = _built(program)
    except Exception as error:
        return str(error) or type(error).__name__
    with paused_collection():
        return _listed(model)


def _has_too_many_starts(program: Any) -> bool:
    """Return whether an `init` block surely admits more states than the limit. Storm would list them all first.

    The variables that the block does not mention multiply its states. The share of the others' values that it admits
    is estimated from a sample, and counts only if it is twice what would pass the limit.
    """
    if not program.has_initial_states_expression:
        return False
    program = program.substitute_constants()
    manager, condition = program.expression_manager, program.initial_states_expression
    integers = [*program.global_integer_variables, *(x for each in program.modules for x in each.integer_variables)]
    booleans = [*program.global_boolean_variables, *(x for each in program.modules for x in each.boolean_variables)]
    ranges: dict[Any, Sequence[int]] = {each.expression_variable: (False, True) for each in booleans}
    for each in integers:
        low, high = (bound.evaluate_as_int() for bound in (each.lower_bound_expression, each.upper_bound_expression))
        ranges[each.expression_variable] = range(low, high + 1)
    mentioned = condition.get_variables()
    if math.prod(len(own) for variable, own in ranges.items() if variable not in mentioned) > limits.PRISM_STATES:
        return True
    if (total := math.prod(map(len, ranges.values()))) <= limits.PRISM_STATES:
        return False
    sampler = random.Random(0)

    def drawn(variable: Any) -> Any:
        value = sampler.choice(ranges[variable])
        return manager.boolean(value) if isinstance(value, bool) else manager.integer(value)

    hits = sum(condition.substitute({x: drawn(x) for x in mentioned}).evaluate_as_bool() for _ in range(_SAMPLES))
    return bool(hits >= _LEAST_HITS and hits * total > 2 * limits.PRISM_STATES * _SAMPLES)


def _is_too_large(program: Any) -> bool:
    """Return whether the model has more states than the limit.

    It is built in floats, since only that builder can stop at a limit.
    """
    import stormpy

    limit = stormpy.developer.ExplicitModelBuilderOptions[float]()
    limit.exploration_state_limit = limits.PRISM_STATES + 1
    builder = stormpy.developer.make_explicit_model_builder[float](program, stormpy.BuilderOptions(), None, limit)
    return bool(builder.build().nr_states > limits.PRISM_STATES)


def _built(program: Any) -> Any:
    import stormpy

    options = stormpy.BuilderOptions()
    options.set_build_all_labels()
    options.set_build_all_reward_models()
    options.set_build_choice_labels(True)
    options.set_build_state_valuations()
    options.set_exploration_checks()
    return stormpy.build_model[stormpy.Rational](program, options=options)


def _listed(model: Any) -> Built:
    matrix = model.transition_matrix
    valuations = model.state_valuations
    columns: list[list[str]] = []
    for variable in sorted(valuations.get_all_variables(), key=lambda each: each.name):
        values = valuations.get_values_states(variable)
        values = [values.get(s) for s in range(model.nr_states)] if not isinstance(values, list) else values
        words = {value: f"{variable.name}={str(value).lower()}" for value in set(values)}
        columns += [list(map(words.__getitem__, values))] if len(words) > 1 or not columns else []
    entries = iter(matrix)  # The end of an iterator is slow to reach, so there is one for all rows.
    rows = []
    for choice in range(matrix.nr_rows):
        row = [(entry.column, str(entry.value)) for entry in islice(entries, len(matrix.get_row(choice)))]
        rows.append(tuple(zip(*row)))
    labels = model.labeling
    choices = model.choice_labeling if model.has_choice_labeling() else None
    return Built(
        states=list(map(",".join, zip(*columns))) or ["0"],
        initial=list(model.initial_states),
        last_choices=[matrix.get_row_group_end(s) for s in range(model.nr_states)],
        choice_labels={word: list(choices.get_choices(word)) for word in sorted(choices.get_labels())}
        if choices
        else {},
        rows=rows,
        labels={word: list(labels.get_states(word)) for word in sorted(labels.get_labels())},
        rewards={
            word: (
                list(map(str, own.state_rewards)) if own.has_state_rewards else [],
                list(map(str, own.state_action_rewards)) if own.has_state_action_rewards else [],
            )
            for word, own in sorted(model.reward_models.items())
        },
    )
