"""Certificates in the user's names, as result files hold them."""

from collections.abc import Mapping
from typing import Any, assert_never

from rewardsmith.core import limits
from rewardsmith.core.domain import Relation
from rewardsmith.core.errors import InputError
from rewardsmith.core.names import keyword, listed, name, named
from rewardsmith.core.numbers import exact, text, whole
from rewardsmith.formats.sections import FORMAT, check_format
from rewardsmith.mdp.numbering import Policy
from rewardsmith.proofs.certificates import (
    Above,
    Below,
    Blend,
    Certificate,
    Circuit,
    Detour,
    Fact,
    Gap,
    Mimic,
    Ordered,
    Twin,
    Weighting,
)
from rewardsmith.tasks.rule import Rule

_RELATIONS: dict[str, Relation] = {">": ">", ">=": ">=", "=": "="}


def write_certificate(certificate: Certificate, rule: Rule) -> dict[str, Any]:
    head = {"format": FORMAT, "kind": type(certificate).__name__.lower()}
    if isinstance(certificate, Weighting):
        facts = certificate.weights.items()
        return head | {"facts": [_write_fact(fact, rule) | {"weight": text(weight)} for fact, weight in facts]}
    if isinstance(certificate, Circuit):
        return head | {"facts": [_write_fact(fact, rule) for fact in certificate.facts]}
    good = {"good": certificate.good} if isinstance(certificate, Twin) else {}
    return head | {"environment": certificate.environment, **good, "policy": rule.numbering.names(certificate.policy)}


def _write_fact(fact: Fact, rule: Rule) -> dict[str, Any]:
    head = {"kind": type(fact).__name__.lower(), "environment": fact.environment}
    match fact:
        case Ordered(_, better, relation, worse):
            return head | {"better": better, "relation": relation, "worse": worse}
        case Above(_, good):
            return head | {"good": good}
        case Below(_, pairs):
            return head | {"policy": rule.numbering.names(rule.numbering.policy(pairs))}
        case Gap(_, pair):
            return head | dict(zip(("state", "action"), rule.numbering.path(pair)))
        case Detour(_, good, pair):
            return head | {"good": good} | dict(zip(("state", "action"), rule.numbering.path(pair)))
        case _:
            assert_never(fact)


def read_certificate(value: object, rule: Rule) -> Certificate:
    check_format(value, "certificate")
    record = _Record(value, "certificate", rule)
    match record.word("kind", ("weighting", "circuit", "twin", "blend", "mimic")):
        case "circuit":
            return Circuit([entry.fact() for entry in record.records("facts")])
        case "twin":
            return Twin(record.environment(), record.name("good"), record.policy())
        case "blend":
            return Blend(record.environment(), record.policy())
        case "mimic":
            return Mimic(record.environment(), record.policy())
    weights: dict[Fact, int] = {}
    for entry in record.records("facts"):
        weight = exact(entry.fields.get("weight"), f"{entry.where}.weight", limits.RESULT_DIGITS)
        fact = entry.fact()
        if weight.denominator != 1:
            raise InputError(f"{entry.where}.weight: expected a whole number")
        weights[fact] = weights.get(fact, 0) + weight.numerator
    return Weighting(weights)


class _Record:
    def __init__(self, value: object, where: str, rule: Rule) -> None:
        self.fields: Mapping[str, Any] = named(value, where, "keys")
        self.where = where
        self.rule = rule

    def name(self, key: str) -> str:
        return name(self.fields.get(key), f"{self.where}.{key}")

    def records(self, key: str) -> list["_Record"]:
        items = listed(self.fields.get(key), f"{self.where}.{key}", key)
        return [_Record(item, f"{self.where}.{key}[{i}]", self.rule) for i, item in enumerate(items)]

    def word(self, key: str, choices: Any) -> str:
        return keyword(self.fields.get(key), f"{self.where}.{key}", choices)

    def environment(self) -> int:
        e = whole(self.fields.get("environment"), f"{self.where}.environment")
        if e not in range(self.rule.environments):
            raise InputError(f"{self.where}.environment: the problem has no such environment")
        return e

    def pair(self, state: str, action: object) -> int:
        numbering = self.rule.numbering
        return numbering.pair(numbering.state(state, self.where), name(action, self.where), self.where)

    def policy(self) -> Policy:
        choices = named(self.fields.get("policy"), f"{self.where}.policy", "states to actions")
        return self.rule.numbering.policy(self.pair(state, action) for state, action in choices.items())

    def fact(self) -> Fact:
        e = self.environment()
        match self.word("kind", ("ordered", "above", "below", "detour", "gap")):
            case "ordered":
                return Ordered(
                    e, self.name("better"), _RELATIONS[self.word("relation", _RELATIONS)], self.name("worse")
                )
            case "above":
                return Above(e, self.name("good"))
            case "below":
                return Below(e, frozenset(self.policy().values()))
            case "detour":
                return Detour(e, self.name("good"), self.pair(self.name("state"), self.name("action")))
        return Gap(e, self.pair(self.name("state"), self.name("action")))  # `word` lets no other kind through.
