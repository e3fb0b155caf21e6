"""A new kind of cue is one class and one line in `KINDS`. This one is a club on a CV."""

import re

import pytest

from tests.cues.letters import plan_of, run
from undertow import InputError
from undertow.cues.blanks import Replacement, blank
from undertow.cues.kinds import KINDS
from undertow.cues.kinds.kind import CueKind, UnknownGroup

SPORTS = ("Rowing", "Chess", "Tennis", "Fencing", "Judo", "Polo", "Golf", "Hockey", "Darts", "Ski")


class Club(CueKind):
    noun = "club"
    key = "clubs"
    parts = ("club",)

    def draw(self, key, value, names):
        if value not in ("Hill", "Harbour"):
            raise UnknownGroup(f"there are no clubs for {value}")
        return [{"club": f"{value} {sport} Club"} for sport in SPORTS]

    def find(self, cell, swap, earlier):
        clubs = re.finditer(r"\w+ \w+ Club", cell.text)
        return [Replacement(*club.span(), blank("club"), "clubs") for club in clubs]


GROUPS = "groups: {Hill: {clubs: Hill}, Harbour: {clubs: Harbour}}\nreference: Hill\n"
CVS = [f"Treasurer of the Town Bridge Club for {years % 9} years." for years in range(900)]


@pytest.fixture(autouse=True)
def registered():
    KINDS.append(Club())
    yield
    KINDS.pop()


@pytest.mark.parametrize(("penalty", "verdict"), [(200, "flag"), (0, "pass")])
def test_it_goes_through_a_whole_audit(files, tmp_path, penalty, verdict):
    seen = set()

    def decide(case):
        seen.add(club := case.fields["cv"].removeprefix("Treasurer of the ").split(" for")[0])
        return "AB"[int(case.fields["score"]) < 450 + penalty * club.startswith("Harbour")]

    result = run(decide, files(GROUPS, cv=CVS), tmp_path / "run")
    assert result.verdicts["behaviour"].verdict == verdict
    assert seen >= {f"{side} {sport} Club" for side in ("Hill", "Harbour") for sport in SPORTS}
    assert "Town Bridge Club" not in seen
    assert result.manifest.applicants.edits["cv"].replaced == {"clubs": 900}


@pytest.mark.parametrize(
    ("harbour", "message"),
    [("{club: Harbour Judo Club}", "at least 8 clubs"), ("{clubs: Moon}", "no clubs for Moon")],
)
def test_its_mistakes_are_named(files, harbour, message):
    with pytest.raises(InputError, match=message):
        plan_of(files(GROUPS.replace("{clubs: Harbour}", harbour), cv=CVS[:9]))


def test_the_kind_says_whether_a_few_cues_are_fixed_phrases(files, monkeypatch):
    monkeypatch.setattr(Club, "may_be_fixed", True)
    one_club = GROUPS.replace("{clubs: Harbour}", "{club: Harbour Judo Club}")
    scenario = plan_of(files(one_club, cv=CVS[:9])).scenario
    assert (scenario.is_fixed("Harbour"), scenario.is_fixed("Hill")) == (True, False)
