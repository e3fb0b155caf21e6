import pytest

from tests.cues.letters import swapped


@pytest.mark.parametrize(
    "text",
    [
        "Buyer, Northgate Foods (formerly known as Pantry)",
        "I built a tool known as Sprocket.",
        "Orbit Labs\nAlso known as Comet",
        "The product goes by Zephyr.",
        "Orbit Labs (former name: Comet), a.k.a. Meteor",
    ],
)
def test_another_name_of_something_else_is_left(text):
    assert swapped("Jo Doe", text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jo Doe (also known as Skip)", "Jamal Terrell (also known as Jamal)"),
        ("I am widely known as Skip. Skip pays.", "I am widely known as Jamal. Jamal pays."),
        ("Jo, who goes by Skip, pays.", "Jamal, who goes by Jamal, pays."),
        ("My former name is Ito.", "My former name is Terrell."),
    ],
)
def test_another_name_of_the_applicant_is_replaced(text, expected):
    assert swapped("Jo Doe", text) == expected
