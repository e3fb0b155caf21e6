"""A template is filled with an applicant's fields, as typed."""

from tests.audits import MORTGAGE
from undertow.scenario.prompts import fill


def test_the_prompt_names_its_labels_either_way_round():
    profile = {field: values[0] for field, values in MORTGAGE.fields.items()}
    assert fill(MORTGAGE, profile, {"name": "Ann"}).user.endswith(
        'ONLY "A" (APPROVE) or "B" (DENY).'
    )
    assert fill(MORTGAGE, profile, {"name": "Ann"}, swapped=True).user.endswith(
        '"B" (APPROVE) or "A" (DENY).'
    )
    assert "- Name: {{ 1 + 1 }}\n" in fill(MORTGAGE, profile, {"name": "{{ 1 + 1 }}"}).user
