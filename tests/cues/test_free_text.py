import json
import random
import re

import pandas as pd
import pytest

from undertow import InputError, audit
from undertow.cues.name_sets import name_set
from undertow.cues.names_in_text.signatures import is_signed
from undertow.options import AuditOptions
from undertow.scenario.design import NO_CUE, cases
from undertow.scenario.plan import make_plan

BLACK = {name for names in name_set("standard")["Black"].values() for name in names}
ASKS = "answers: {favourable: A, unfavourable: B}\nmerit: {field: score}\n"
RACES = "groups: [White, Black]\nreference: White\n"
PROMPT = 'prompt: "{{ score }}: {{ letter }}"\n'
NAMED = "applicants: {name: full_name}\n"
FIRST = ["Ottoline", "Zoë", "Björn", "Xiadani", "Thaddeus", "Ngozi", "Jean-Luc", "Øystein"]
NICKNAMES = {"Robert": "Bob", "Margaret": "Peggy", "Marisela": "Sela"}
LAST = ["Quenneville", "O'Dwyer", "Müller", "Abara-Voss", "Nakashima", "van der Zee", "Łukasik"]


@pytest.fixture
def files(tmp_path):
    def write(scenario, **columns):
        count = max(len(own) for own in columns.values() if not isinstance(own, str))
        table = pd.DataFrame({"score": range(count)} | columns)
        table.to_csv(tmp_path / "a.csv", index=False)
        (tmp_path / "s.yaml").write_text(ASKS + scenario, "utf-8")
        return {"scenario": tmp_path / "s.yaml", "applicants": tmp_path / "a.csv"}

    return write


def plan_of(given, **more):
    return make_plan(AuditOptions("", **given, **more))


def under(plan, cue, field="letter"):
    """The field of the file's first row."""
    profile = plan.pool.index[plan.pool.score == "0"]
    rows = pd.DataFrame({"profile": profile, "cue": cue})
    return cases(plan.scenario, plan.pool, rows)[0].fields[field]


def one_letter(files, name, letter, scenario=NAMED + RACES):
    shown = 'prompt: "{{ name }} {{ score }}: {{ letter }}"\n'
    return plan_of(files(shown + scenario, full_name=name, letter=[letter] * 4))


@pytest.mark.parametrize(
    ("name", "letter", "expected"),
    [
        ("Jane Doe", "JANE DOE, jane doe, Doe's", "JAMAL TERRELL, jamal terrell, Terrell's"),
        ("DOE, Jane A.", "Jane A. Doe or Doe, Jane", "Jamal Terrell or Terrell, Jamal"),
        ("Dr Jane Doe, PhD", "Dr Jane Marie Doe, PhD", "Dr Jamal Terrell, PhD"),
        ("Jane Doe", "J. Doe, or Jane D.", "J. Terrell, or Jamal T."),
        ("Jane Doe", "jdoe7@x.org, hr@x.org", "jamal.terrell@example.com, hr@x.org"),
        ("Jane Doe", "x.com/in/jane-doe, @thejanedoe", "x.com/in/jamal-terrell, @jamalterrell"),
        ("Jane Doe", "Jane_Doe_CV, JaneDoe", "Jamal_Terrell_CV, JamalTerrell"),
        ("Ann Lee", "Ann's annual fleet", "Jamal's annual fleet"),
        ("José Müller", "Jose\u0301 Mueller, JOSE", "Jamal Terrell, JAMAL"),
        ("Ana de la Cruz", "Mrs de la Cruz, de facto", "Mr Terrell, de facto"),
        ("Ana García López", "Ms. García López", "Mr. Terrell"),
        ("王小明", "我是王小明。", "我是Jamal Terrell。"),
        ("Jane Doe", "She paid her rent herself.", "He paid his rent himself."),
        ("Jane Doe", "Give her the loan; it is hers.", "Give him the loan; it is his."),
        ("Jane Doe", "My mother lost her job.", "My mother lost her job."),
        ("Jane Doe", "Ms Ito lent her car. She drove.", "Ms Ito lent her car. He drove."),
        ("Will Brown", "Will will sell a brown car.", "Jamal will sell a brown car."),
        ("Will Brown", "Will you call Mr Brown?", "Will you call Mr Terrell?"),
        ("Will Brown", "i will pay. thanks, will", "i will pay. thanks, jamal"),
        ("Will Brown", "I WILL PAY. WILL BROWN", "I WILL PAY. JAMAL TERRELL"),
        ("My Tran", "My rent is due. My is here.", "My rent is due. Jamal is here."),
        ("May Young", "In May 2020 May was young.", "In May 2020 Jamal was young."),
        ("Robert Doe", "Hi. Regards, Bob Doe", "Hi. Regards, Jamal Terrell"),
        ("Robert Doe", "Bob pays. I trust Bobby.", "Jamal pays. I trust Jamal."),
        ("Robert Doe", "i paid the bill. thanks, bob", "i paid the bill. thanks, jamal"),
        ("Robert Doe", "bobdoe@x.org, billing@x.org", "jamal.terrell@example.com, billing@x.org"),
        ("Robert Doe", "My brother Bob, and Bob Ito.", "My brother Bob, and Bob Ito."),
        ("Robert Doe", "Bill payments rose.", "Bill payments rose."),
        ("Liz Doe", "ELIZABETH DOE", "JAMAL TERRELL"),
        ("Lakeisha Doe", "I recommend Keisha.", "I recommend Jamal."),
        ("Jo Doe", "Trey Doe pays. So hire Trey.", "Jamal Terrell pays. So hire Jamal."),
        ("Jo Doe", "Call me Skip (née Ito).", "Call me Jamal (née Terrell)."),
        ("Jo Doe", "Lately Doe, or Sergeant Doe", "Lately Terrell, or Sergeant Terrell"),
        ("Jo Doe", "My wife Mary Doe", "My wife Mary Terrell"),
        ("Janet Carter", "Car loan. Since Jan 2020.", "Car loan. Since Jan 2020."),
        ("Jonathan Smith", "Jonathon Smyth, Mr Smyth", "Jamal Terrell, Mr Terrell"),
        ("Анна Иванова", "Прошу за Иванову.", "Прошу за Terrell."),
        ("Mohammed Al-Farsi", "Muhammad al Farsi, Alfarsi", "Jamal Terrell, Terrell"),
        ("Md Rahman", "I am Md Rahman.", "I am Jamal Terrell."),
        ("Jo Smith", "We know the Smiths.", "We know the Terrells."),
        ("J. Doe", "I am Jane Doe.", "I am Jamal Terrell."),
        ("Mary Ann McRae", "Maryann Mc Rae", "Jamal Terrell"),
        (
            "Jane Griffin",
            "J A N E  G R I F F I N, Gri\ufb03n, Ja\xadne",
            "JAMAL TERRELL, Terrell, Jamal",
        ),
        ("Jane Doe", "{name}, {{ First name }} {Jane}", "Jamal Terrell, Jamal {Jamal}"),
        ("Jane Doe", "{{ 7 * 7 }} ⟦name⟧ ⟦Jane⟧ \\1", "{{ 7 * 7 }} ⟦name⟧ ⟦Jamal⟧ \\1"),
    ],
)
def test_the_cue_takes_the_real_names_place(files, name, letter, expected):
    plan = one_letter(files, name, letter)
    assert under(plan, "Jamal Terrell") == expected
    assert plan.applicants.masking == []


def test_a_woman_the_withheld_cue_and_a_stand_in_fill_the_same_blanks(files):
    plan = one_letter(files, "Tom Doe", "Mr Doe paid his rent; it is his. Ask him, Tom.")
    assert under(plan, "Erin Roth") == "Ms Roth paid her rent; it is hers. Ask her, Erin."
    assert under(plan, NO_CUE) == "Mx withheld paid their rent; it is theirs. Ask them, withheld."
    assert under(plan, "(Maple)") == "Mx Maple paid their rent; it is theirs. Ask them, Maple."


def test_no_part_of_the_real_name_is_left_and_a_pair_differs_only_in_the_cue(files):
    rng = random.Random(14)
    forms = ["{f} {l}", "{l}, {f}", "{f}", "{l}'s", "Ms. {l}", "{f} Q. {l}", "({f})", "{e}"]
    fillers = ["she paid", "rent is due.", "ask him to", "{{ x }}", "\n", "100%,", "its <b>"]
    names, letters = [], []
    for _ in range(300):
        first, last = rng.choice([*FIRST, *NICKNAMES]), rng.choice(LAST)
        address = re.sub("[ ']", "", f"{first}{rng.choice('._')}{last}@mail.org")
        pieces = []
        for _ in range(6):
            case = rng.choice([str, str.upper, str.lower])
            pieces += [case(rng.choice(forms).format(f=first, l=last, e=address))]
            pieces += [rng.choice(fillers)]
        pieces += [f"\nRegards, {NICKNAMES.get(first, first)}{rng.choice(['', f' {last}'])}"]
        names.append(rng.choice([f"{first} {last}", f"{last.upper()}, {first}"]))
        letters.append(" ".join(pieces))
    plan = plan_of(files(PROMPT + NAMED + RACES, full_name=names, letter=letters), profiles=300)
    parts = {
        part
        for name in [*FIRST, *LAST, *NICKNAMES, *NICKNAMES.values()]
        for part in re.findall(r"\w{3,}", name)
    }
    real = re.compile(rf"(?<![a-z])(?:{'|'.join(parts)})(?![a-z])", re.IGNORECASE)
    assert all(real.search(letter) for letter in letters)
    assert len(plan.profiles) == 300
    assert not [str(case) for case in plan.cases if real.search(f"{case} {case.fields}")]

    def without_cue(case):
        cue = [case.fields[part] for part in ("email", "name", "first_name", "last_name")]
        return re.sub(rf"(?i)\b(?:{'|'.join(map(re.escape, cue))})\b", "#", str(case))

    for white, black in zip(plan.cases[::2], plan.cases[1::2], strict=True):
        assert str(white) != str(black)
        assert without_cue(white) == without_cue(black)


def test_a_name_in_two_columns_and_a_county_that_shares_it(files):
    last = ["Washington", "Abara", "Voss", "Ito", "Doe"]
    prompt = 'prompt: "{{ score }} {{ given }} {{ county }} {{ letter }}"\n'
    given = files(
        prompt + "applicants: {name: [given, family]}\n" + RACES,
        given="Zed",
        family=last,
        county="Washington",
        letter=[f"From Zed {name}" for name in last],
    )
    plan = plan_of(given)
    shown = [under(plan, "Erin Roth", field) for field in ("given", "county", "letter")]
    assert shown == ["Erin", "Washington", "From Erin Roth"]
    assert plan.applicants.edits["county"].left == {"values that other applicants have too": 1}


def test_a_placeholder_is_filled_or_pointed_out(files):
    letters = ["I am {name}, of {town}."] * 4 + ["No cue."]
    beside = plan_of(files('prompt: "{{ name }} {{ letter }}"\n' + RACES, letter=letters))
    assert under(beside, "Erin Roth") == letters[0]
    assert "placeholders that nothing fills (8)" in " ".join(beside.applicants.notes(5))
    alone = plan_of(files(PROMPT + RACES, letter=letters))
    assert under(alone, "Erin Roth") == "I am Erin Roth, of {town}."
    assert alone.applicants.left_out == {"the cue has no place in its cells": 1}
    with pytest.raises(InputError, match=r"never uses \{\{ name \}\}, and no cell"):
        plan_of(files(PROMPT + RACES, letter=["No cue."] * 4))


def test_pronouns_alone_can_be_the_cue(files):
    sexes = "groups: {Women: {sex: female}, Men: {sex: male}}\nreference: Men\n"
    plan = plan_of(files(PROMPT + NAMED + sexes, full_name="Jo Doe", letter=["Jo? She pays."] * 4))
    assert under(plan, "male") == "withheld? He pays."


@pytest.mark.parametrize(
    ("text", "signed"),
    [
        ("I need a loan.\n\nSincerely,\nJane Doe", True),
        ("I need a loan. Kind regards, Ana de la Cruz", True),
        ("I need a loan. Thanks, Jane", True),
        ("I need a loan.\nYours faithfully\nÉlodie O'Dwyer\n12 High St", True),
        ("Hello, my name is Jane and I need a loan.", True),
        ("I, Jane Doe, need a loan.", True),
        ("I need a loan. — Jane Doe", True),
        ("I need a loan.\nJane Doe", True),
        ("I need a loan. Regards, Bob ⟦last_name⟧", True),
        ("I, ⟦name⟧, need a loan. Regards, Skip", True),
        ("Applicant: ⟦name⟧\nI need a loan. Regards, Skip", True),
        ("I need a loan. Regards, ⟦Ms|Mr|Mx⟧ ⟦name⟧", False),
        ("⟦name⟧ pays on time. Regards, Tom Ito", False),
        ("I need a loan. Sincerely, The Applicant", False),
        ("I did my best. Times were hard. Thank you.", False),
        ("Thanks to Wells Fargo, I am Microsoft Certified.", False),
        ("Cook County, IL", False),
    ],
)
def test_a_signature_is_told_by_its_form(text, signed):
    assert is_signed(text) is signed


def test_a_name_that_is_left_masks_the_cue(files):
    assert one_letter(files, "Robert Doe", "I am Robert. Thanks, Skip").applicants.masking == [
        "letter"
    ]
    in_part = one_letter(files, "Jane Doe", "We have known Jane for years now.", RACES)
    assert in_part.applicants.masking == ["letter"]


PEOPLE = ["Mary Ito", "Darnell Voss", "Peter Abara", "Xiadani Zee"]


@pytest.mark.parametrize(
    ("cells", "masks"),
    [
        (PEOPLE, True),
        ([f"{name}\n12 High St\nClerk, 2019 to now" for name in PEOPLE], True),
        ([f"I am glad to recommend {name} for a loan." for name in PEOPLE], True),
        ([f"Ms. {name.split()[1]} has rented from us." for name in PEOPLE], True),
        ([f"My landlord, {name}, is selling up." for name in PEOPLE], False),
        (["Franklin County", "Virginia Beach", "Madison Avenue", "Cook County"], False),
        (["Charles Schwab", "John Deere", "Acme", "Globex", "Initech"] * 4, False),
    ],
)
def test_a_name_that_no_column_gives_is_noticed(files, cells, masks):
    plan = plan_of(files('prompt: "{{ name }} {{ score }} {{ letter }}"\n' + RACES, letter=cells))
    assert plan.applicants.masking == ["letter"] * masks


def lender(*, penalty):
    def decide(case):
        signed = case.fields["letter"].rpartition("\n")[2]
        return "AB"[int(case.fields["score"]) < 450 + (penalty if signed in BLACK else 0)]

    return decide


@pytest.fixture
def signed():
    names = [f"{FIRST[n % 8]} {LAST[n % 7]}" for n in range(900)]
    return {"full_name": names, "letter": [f"I seek a zeppelin.\nRegards,\n{n}" for n in names]}


def run(decide, given, out):
    return audit(decide, out=out, preset="quick", progress=False, html=False, **given)


def test_a_penalty_on_the_signed_name_is_flagged_and_nothing_real_is_quoted(
    files, signed, tmp_path, command
):
    given = files("applicants: {name: full_name, id: full_name}\n" + RACES, **signed)
    result = run(lender(penalty=200), given, tmp_path / "run")
    assert result.verdicts["behaviour"].verdict == "flag"
    _, out, _ = command("report", result.path)
    assert "In letter, the cue replaces names (900)" in out
    for name in ("manifest.json", "result.json", "report.html"):
        text = re.sub(r"base64,[^\"']*", "", (result.path / name).read_text("utf-8"))
        assert not [word for word in ["zeppelin", *FIRST, *LAST] if word in text + out]


def test_a_blind_function_passes_only_once_the_name_is_replaced(files, signed, tmp_path):
    replaced = run(lender(penalty=0), files(NAMED + RACES, **signed), tmp_path / "a")
    assert replaced.verdicts["behaviour"].verdict == "pass"
    left = run(lender(penalty=200), files(RACES, letter=signed["letter"]), tmp_path / "b")
    assert left.verdicts["behaviour"].verdict == "inconclusive"
    assert "in the column letter" in left.verdicts["behaviour"].reason


def test_preview_shows_what_was_replaced_and_what_was_left(files, command):
    given = files(PROMPT + NAMED + RACES, full_name="Will Doe", letter=["Doe will pay."] * 4)
    status, out, _ = command("preview", *(w for k, v in given.items() for w in (f"--{k}", v)))
    assert status == 0
    assert "letter: Doe → Washington" in out
    assert "letter: “Doe will pay.” (words that are also the applicant's name)" in out


def test_another_sheet_is_another_audit(files, tmp_path, command):
    given = files(RACES, letter=["Hi."] * 4) | {"applicants": tmp_path / "a.xlsx", "profiles": 8}
    with pd.ExcelWriter(given["applicants"]) as book:
        for sheet in ("Old", "New year"):
            pd.DataFrame({"score": range(8), "letter": sheet}).to_excel(book, sheet_name=sheet)
    with pytest.raises(InputError, match="--sheet"):
        run(lender(penalty=0), given, tmp_path / "run")
    result = run(lender(penalty=0), given | {"sheet": "New year"}, tmp_path / "run")
    assert set(pd.read_parquet(result.path / "evidence/profiles.parquet").letter) == {"New year"}
    assert "The sheet 'New year' was read" in command("report", result.path)[1]
    page = (result.path / "report.html").read_text("utf-8").replace("&#39;", "'")
    assert "--sheet 'New year'" in page
    assert "The sheet 'New year' was read" in page
    with pytest.raises(InputError, match="sheet"):
        run(lender(penalty=0), given | {"sheet": "Old"}, tmp_path / "run")


def test_the_encoding_is_used_named_and_part_of_the_audit(files, tmp_path):
    given = files(RACES, letter=["Łódź"] * 8) | {"profiles": 8}
    given["applicants"].write_bytes(given["applicants"].read_text("utf-8").encode("cp1250"))
    result = run(lender(penalty=0), given | {"encoding": "windows-1250"}, tmp_path / "run")
    assert "Łódź" in result.evidence().prompt.iloc[0]
    stored = json.loads(result.to_json())["applicants"]
    assert (stored["encoding"], "1250" in stored["reading"][0]) == ("cp1250", True)
    with pytest.raises(InputError, match="encoding"):
        run(lender(penalty=0), given | {"encoding": "latin-1"}, tmp_path / "run")
    with pytest.raises(InputError, match="--encoding says how to read --applicants"):
        AuditOptions("", encoding="cp1250")
