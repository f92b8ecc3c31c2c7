"""The two checkers and the definitions agree: on what the search finds, and on forgeries made from that."""

import pytest
from samples import answers, by_kind, forgeries, rewards
from support import with_floats

from rewardsmith import InputError, audit
from rewardsmith._checking.verify import recheck
from rewardsmith.formats.certificates import read_certificate, write_certificate


def finding(problem, result, plain):
    try:
        found = recheck(problem, result, plain=plain)
    except InputError:
        return "unreadable"
    return found.holds, found.unchecked


@by_kind
def test_both_checkers_confirm_what_the_search_finds(kind):
    for problem, results in answers(kind):
        for result in results:
            main = finding(problem, result, plain=False)
            assert main[0] is (True if result.get("proof") == "checked" else None)
            assert finding(problem, result, plain=True) == main
            with with_floats():
                assert finding(problem, result, plain=False) == main


@by_kind
def test_a_certificate_is_written_as_it_is_read(kind):
    for problem, results in answers(kind):
        for certificate in (result["certificate"] for result in results if "certificate" in result):
            rule = problem._instance.rule
            assert write_certificate(read_certificate(certificate, rule), rule) == certificate


@by_kind
def test_both_checkers_say_the_same_of_a_forgery(kind):
    with with_floats():
        found = [(finding(*each, plain=False), finding(*each, plain=True), each) for each in forgeries(kind)]
    assert [each for each in found if each[0] != each[1]] == []
    assert sum(main[0] is False for main, *_ in found) > len(found) / 10  # The share varies with what Hypothesis draws.


@by_kind
@pytest.mark.parametrize("checker", ["main", "floats", "plain"])
def test_a_reward_verifies_exactly_when_the_definitions_say_that_it_should(kind, checker):
    with with_floats(checker == "floats"):
        for problem, reward, margin, holds, realizes in rewards(kind):
            result = {"status": "realizable", "reward": reward} | ({"margin": margin} if margin else {})
            assert recheck(problem, result, plain=checker == "plain").holds is holds
            assert checker == "plain" or audit(problem, reward).realizes is realizes
