"""Problem files, to the values that they describe."""

from rewardsmith.core.errors import InputError
from rewardsmith.core.names import listed, named
from rewardsmith.formats.environments import EnvironmentParts, from_tables
from rewardsmith.formats.rewards import read_class
from rewardsmith.formats.sections import EnvironmentSection, ProblemFile, check_format
from rewardsmith.formats.tasks import read_task
from rewardsmith.tasks.rewards import RewardClass
from rewardsmith.tasks.rule import Task


def read_problem(document: object) -> tuple[list[EnvironmentParts], Task | None, RewardClass]:
    check_format(document, "problem")
    file = ProblemFile.read(document, "problem")
    if (file.environment is None) == (file.environments is None):
        raise InputError("problem: give exactly one of `environment` and `environments`")
    if file.environment is not None:
        environments = [read_environment(file.environment, "environment")]
    else:
        sections = enumerate(listed(file.environments, "environments", "environments"))
        environments = [read_environment(section, f"environments[{e}]") for e, section in sections]
    rewards = read_class(file.reward)
    return environments, None if file.task is None else read_task(file.task), rewards


def read_environment(value: object, where: str, default_discount: int | None = None) -> EnvironmentParts:
    section = EnvironmentSection.read(value, where)
    discount = default_discount if section.discount is None else section.discount
    if discount is None:
        raise InputError(f"{where}: the key 'discount' is missing")
    parts = (_written if section.gymnasium is None else _imported)(section, discount, where)
    return parts.with_words(section.labels, section.terms, section.time_limit, where)


def _written(section: EnvironmentSection, discount: object, where: str) -> EnvironmentParts:
    for key in ("transitions", "start"):
        if getattr(section, key) is None:
            raise InputError(f"{where}: the key '{key}' is missing")
    if section.options is not None:
        raise InputError(f"{where}.options: this goes only with `gymnasium`")
    return from_tables(section.transitions, section.start, discount, section.layout, section.native_reward, where)


def _imported(section: EnvironmentSection, discount: object, where: str) -> EnvironmentParts:
    from rewardsmith.formats.gymnasium import imported, typed

    for key in ("transitions", "start", "native_reward", "layout"):
        if key in section.model_fields_set:
            raise InputError(f"{where}.{key}: this goes only without `gymnasium`")
    options = {key: typed(item) for key, item in named(section.options, f"{where}.options", "options").items()}
    return imported(section.gymnasium, discount, options, where)
