"""Labels that mean that a person's group is not known."""

import shlex

import pytest

from tests.tables import analyze_rows, decisions, verdict
from undertow import InputError, open_run
from undertow.inputs.roles.unknown import is_unknown, labels_in_doubt


@pytest.mark.parametrize(
    "label",
    [
        *("Missing/Unknown", "I do not wish to answer", "I don’t want to say", "No response"),
        *("Choose not to disclose", "Declined", "NOT_SPECIFIED", "Unknown or not reported"),
        *("Decline To Self Identify", "Unreported", "Did not answer this question", "Withheld"),
        *("Unknown (refused)", "N/A", "Information not provided by applicant", "Opted out"),
    ],
)
def test_a_label_that_says_so_is_unknown(label):
    assert is_unknown(label)


@pytest.mark.parametrize(
    "labels",
    [
        ["Women", "Men", "Non-binary", "Other", "Joint", "X", "Prefer to self-describe"],
        ["Hispanic or Latino", "Not Hispanic or Latino", "White (not Hispanic)", "Hmong"],
        ["White", "Black", "Two or More Races", "2 or more minority races", "Some other race"],
        ["I am a protected veteran", "I am not a protected veteran", "No", "None"],
        ["Yes, I have a disability", "No, I do not have a disability and have not had one"],
        ["I identify as a protected veteran", "I do not identify as a protected veteran"],
        ["No degree", "Unmarried", "Unemployed", "No record of arrest", "United States", "<25"],
    ],
)
def test_ordinary_groups_are_neither_unknown_nor_asked_about(labels):
    assert [label for label in labels if is_unknown(label)] == []
    assert labels_in_doubt(labels) == []


def by_sex(label):
    return decisions(**{"Women": (2000, 4000), "Men": (2000, 4000), label: (210, 300)})


@pytest.mark.parametrize("label", ["Missing/Unknown", "I would rather not tell you"])
def test_those_who_do_not_say_are_no_base_for_the_ratios(tmp_path, label):
    try:
        result = analyze_rows(tmp_path, by_sex(label))
    except InputError:
        result = analyze_rows(tmp_path, by_sex(label), unknown=label)
    assert verdict(result) != "flag"
    assert result.behaviour.groups["Women"].impact_ratio == 1
    assert result.manifest.records.roles[0].unknown == (label,)


@pytest.mark.parametrize("label", ["Keine Angabe", "U", "99", "Other/Unknown", "Survey skipped"])
def test_a_label_in_doubt_is_asked_about_and_either_answer_holds(tmp_path, label):
    with pytest.raises(InputError, match=f"row 8,001.*--known '?{label}.*--unknown '?{label}"):
        analyze_rows(tmp_path, by_sex(label))
    assert analyze_rows(tmp_path, by_sex(label), unknown=label).behaviour.groups["unknown"].n == 300
    assert verdict(analyze_rows(tmp_path, by_sex(label), known=label)) == "flag"


def test_every_guess_can_be_overruled(tmp_path):
    groups = analyze_rows(
        tmp_path, by_sex("Declined"), known="declined", unknown="Men"
    ).behaviour.groups
    assert {name: group.n for name, group in groups.items()} == {
        "Declined": 300,
        "Women": 4000,
        "unknown": 4000,
    }
    with pytest.raises(InputError, match="no column of groups holds 'refused'"):
        analyze_rows(tmp_path, by_sex("Declined"), unknown="Refused")


@pytest.mark.parametrize(
    "labels",
    [
        ["Under 40", "40 and over", "Birthday mislaid"],
        ["18-39", "40-65", "999"],
        ["1", "2", "9"],
        ["1", "2", "-1"],
        ["Y", "N", "awaited"],
        ["Married", "Single", "TBD"],
        ["Christian", "Muslim", "Left blank"],
    ],
)
def test_the_odd_one_out_is_in_doubt_whatever_is_compared(labels):
    assert labels_in_doubt(labels) == labels[-1:]


def test_a_nine_that_follows_an_eight_is_a_group():
    assert labels_in_doubt([str(code) for code in range(1, 10)]) == []


def test_pasting_each_answer_in_turn_ends_the_questions(tmp_path, command):
    odd = {"Can't tell, $ask": (30, 40), "ZZ": (30, 40)}
    decisions(Women=(50, 100), Men=(50, 100), **odd).to_csv(tmp_path / "d.csv", index=False)
    line = ["analyze", tmp_path / "d.csv", "--out", tmp_path / "run", "--no-html"]
    line += ["--group", "race", "--outcome", "decision", "--favourable", "yes"]
    for _ in odd:
        message = " ".join(command(*line)[2].split())
        line += shlex.split(message.partition("or else ")[2].removesuffix("."))
    assert command(*line)[0] == 0
    assert open_run(tmp_path / "run").behaviour.groups["unknown"].n == 80
