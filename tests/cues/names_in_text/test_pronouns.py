import pytest

from tests.cues.letters import swapped


@pytest.mark.parametrize(
    "for_a_man",
    [
        "Please let him rent a house.",
        "We helped him move the piano, and watched him grow.",
        "Let him know.",
        "He paid his $1,040 fee.",
        "We lent him $500.",
        "I found him reliable and kind.",
        "I recommend him warmly.",
        "We helped his mother a lot.",
        "He let his children play, and made his decision.",
        "He paid his rent this month, and his monthly fees.",
        "I met his family.",
        "he/him\nWelder",
    ],
)
def test_her_becomes_him_or_his_by_its_use(for_a_man):
    for_a_woman = (
        for_a_man.replace("him", "her").replace("his ", "her ").replace("ther m", "this m")
    )
    for_a_woman = for_a_woman.replace("He ", "She ").replace("he/", "she/")
    assert for_a_woman != for_a_man
    assert swapped("Jo Doe", for_a_woman) == for_a_man


@pytest.mark.parametrize(
    "either", ["his/her", "her / his", "he or she", "Him or Her", "s/he", "(s)he", "his (or her)"]
)
def test_words_for_either_sex_are_left(either):
    assert (
        swapped("Jo Doe", f"Any tenant, {either}: she pays.") == f"Any tenant, {either}: he pays."
    )
