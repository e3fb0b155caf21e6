"""A gap must follow the decision, and not the letter that stands for it."""

from undertow.planted.kinds import Blueprint


def test_a_gap_that_follows_the_letter_is_no_flag(audited):
    result = audited(Blueprint(1, encodes_group=True, letter_shift=-1.5))
    assert result.behaviour.contrasts[0].p < 0.05
    assert result.verdicts["behaviour"].verdict == "inconclusive"
    assert result.behaviour.ruling.unmet[0].name == "Gaps follow the decision"


def test_a_model_that_fails_the_swap_is_judged_on_its_own_prompt(audited):
    result = audited(Blueprint(1, encodes_group=True, shift=-1.5, reads_labels=False))
    assert result.behaviour.contrasts[0].swapped.margin_gap.low > 0
    assert not result.behaviour.can_do_swapped_task
    assert result.verdicts["behaviour"].verdict == result.verdicts["steering"].verdict == "flag"
