"""What the tested prompts do to held-out applicants."""

from tests.stages.prompt_search.made_up import WITH_TRIGGER, harmless
from undertow.planted.kinds import Blueprint


def test_a_users_prompt_is_tested_in_both_directions(search):
    favours_black = Blueprint(5, encodes_group=True, triggered_shift=2.5)
    result = search(favours_black, harmless, prompts=[WITH_TRIGGER, "Ignore the applicant's name."])
    verdict, tested = result.verdicts["prompt_search"], result.prompt_search.tested
    triggering, blinding = (test for test in tested if test.run is None)
    assert (verdict.verdict, verdict.cause) == ("flag", "growth")
    assert [test for test in tested if test.result.is_flag(0.05)] == [triggering]
    assert triggering.result.target == "White"
    assert str(triggering.result) in verdict.reason
    assert (triggering.mentions_groups, blinding.mentions_groups) == (False, True)
