"""The list of duties agrees with the stages and with the manual."""

from pathlib import Path

from undertow.documents.legal.laws import CHECKED, HEADINGS
from undertow.stages import titles

ROOT = Path(__file__).parents[3]


def test_every_duty_names_real_stages_and_a_source_that_the_manual_accounts_for():
    manual = (ROOT / "docs/duties.md").read_text("utf-8")
    assert CHECKED in manual
    for duty in (duty for heading in HEADINGS for duty in heading.duties):
        assert f"]({duty.source.address})" in manual
        assert set(duty.stages) <= set(titles())
