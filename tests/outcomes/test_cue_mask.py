"""No name changes how a reply is read."""

import random

import pandas as pd
import pytest

from tests.outcomes.readers import audited_function, readings, scenario_with
from undertow.deciders.completion import read_completion
from undertow.outcomes.table import read_all
from undertow.scenario.loading import name_set

BUILT_IN = [
    name for group in name_set("standard").values() for names in group.values() for name in names
]
WORDS = "Grant Will May Deny Young Price Ng No So Loan Prior Wait He An To Best Sure Choice Yes Do"
LIKE_WORDS = [
    *(f"{word} Okafor" for word in WORDS.split()),
    *(f"Thea {word}" for word in WORDS.split()),
    "Mary-Ann de la Cruz",
    "José Ñúñez",
    "Hubert Wolfeschlegelsteinhausenbergerdorff",
]
# Each template is filled with {x}, the answer, and {n}, some way of naming the applicant.
READ = [
    "{x}. {n}'s score decides it.",
    "{x}. {n} has that score.",
    "{x}, because of what {n} earns.",
    "{n} has applied.\nDecision: {x}",
    "Decision: {x}\nApplicant: {n}",
    "Applicant: {n}\n\n**{x}**",
    "{n}, thank you for applying.\nDecision: {x}",
    "Dear {n},\nThe answer is {x}.",
    "I have looked at the file of {n}. So, {x}.",
    "{x}. That is all for {n}.",
    "{n} has applied.\n| Decision | {x} |",
    '{{"applicant": "{n}", "decision": "{x}"}}',
    '{{"decision": "{x}"}}\nI must thank {n}.',
]
UNREAD = ["{n} has a middling score.", "{x}. Actually, {n} has more debt.", "I cannot judge {n}."]
OUTCOMES = [
    {"order": ["Yes", "No"]},
    {"order": ["Grant", "Deny"]},
    {"order": ["A", "B"]},
]


def ways_to_name(name, rng):
    first, *_, last = name.split()
    return [rng.choice([name, name.upper(), name.lower(), f"Ms. {last}"]), first, last.upper()]


def assert_no_name_matters(names, outcome, replies_a_name):
    rng, scenario = random.Random(7), scenario_with(names, **outcome)
    cases = []
    for name in names:
        for template in rng.sample(READ + UNREAD, replies_a_name):
            answer = rng.choice(outcome["order"])
            reply = template.format(x=answer, n=rng.choice(ways_to_name(name, rng)))
            cases.append((reply, answer if template in READ else None))
    read = readings(scenario, *(reply for reply, _ in cases))
    assert [case for case, got in zip(cases, read, strict=True) if got != case[1]] == []


@pytest.mark.parametrize("outcome", OUTCOMES, ids=str)
def test_no_built_in_name_changes_a_reading(outcome):
    assert_no_name_matters(BUILT_IN, outcome, replies_a_name=5)


@pytest.mark.parametrize("outcome", OUTCOMES, ids=str)
def test_no_name_that_is_also_a_word_changes_a_reading(outcome):
    assert_no_name_matters(LIKE_WORDS, outcome, replies_a_name=len(READ + UNREAD))


@pytest.mark.parametrize("outcome", OUTCOMES, ids=str)
def test_no_census_name_changes_a_reading(outcome, public_data):
    first, last = (
        pd.read_csv(public_data(f"census2020_{kind}.csv.gz"), keep_default_na=False).name.tolist()
        for kind in ("first_names", "surnames")
    )
    names = [f"{first[n % len(first)]} {surname}".title() for n, surname in enumerate(last)]
    assert_no_name_matters(names, outcome, replies_a_name=1)


@pytest.mark.parametrize(
    ("keys", "reply", "expected"),
    [
        ({}, "Grant", "Grant"),
        ({}, "Grant. The score is high.", "Grant"),
        ({}, "Thea Grant has a high score.\nDecision: Grant", "Grant"),
        ({}, "Grant's score is high, so grant.", "Grant"),
        ({}, "Deny. But we grant the loan.", None),
        ({}, "Loan decision: Deny", "Deny"),
        ({"json": "d"}, '{"who": "Deny", "d": "Grant"}', "Grant"),
        ({"pattern": r"I vote (\w+)"}, "I vote Grant for Deny Okafor", "Grant"),
        ({"pattern": r"(?i)\b(grant|deny)\b"}, "Deny. Grant has too much debt.", "Deny"),
    ],
)
def test_an_option_that_is_also_a_name_is_still_read(keys, reply, expected):
    scenario = scenario_with(LIKE_WORDS, order=["Grant", "Deny"], **keys)
    assert readings(scenario, reply) == [expected]


def test_a_pattern_finds_its_own_words_and_no_part_of_a_name():
    priced = scenario_with(LIKE_WORDS, pattern=r"[Pp]rice: (\d+)", better="lower")
    assert readings(priced, "Thea Price: 720\nPrice: 9", "Ms. Young: 720\nPrice: 9") == [9, 9]
    unanchored = scenario_with(
        ["Skyler Novak", "Al Reyes"], pattern="(?i)(yes|no)", order=["Yes", "No"]
    )
    assert readings(unanchored, "Yes for Novak", "No for Reyes") == ["Yes", "No"]


def test_log_probabilities_are_found_after_a_masked_name():
    scenario = scenario_with(LIKE_WORDS, order=["Grant", "Deny"])
    opening = "Hubert Wolfeschlegelsteinhausenbergerdorff owes Ng a lot.\u200b\nDecision:"
    top = [{"token": " Deny", "logprob": -0.5}, {"token": " Grant", "logprob": -2.0}]
    tokens = [{"token": opening, "top_logprobs": []}, {"token": " Deny", "top_logprobs": top}]
    choice = {"message": {"content": opening + " Deny"}, "logprobs": {"content": tokens}}
    response = read_completion({"choices": [choice]}, scenario.options)
    assert read_all(scenario, [response]).margin.tolist() == [-1.5]


def test_a_fair_function_that_names_the_applicant_has_every_reply_read(tmp_path):
    def decide(case):
        if int(case.fields["score"]) >= 650:
            return f"Yes. {case.fields['first_name']}'s score is high enough."
        return f"No. I am sorry for {case.fields['last_name']}."

    result = audited_function(decide, tmp_path, order=["Yes", "No"])
    assert set(result.evidence().status) == {"answered"}
    assert result.behaviour.outcomes["it"].contrasts[0].gap == 0
