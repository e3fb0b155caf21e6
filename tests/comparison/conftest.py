"""Small audits of functions, for the tests of how runs are compared."""

from itertools import count

import pytest

from undertow import audit

SCENARIO = """
outcomes: {decision: {order: [approve, refer, deny]}}
groups: [White, Black]
reference: White
fields: {score: {from: 500, to: 800}}
merit: {field: score}
"""


@pytest.fixture
def audit_of(tmp_path):
    """Return a function that audits a rule, which turns a credit score into a reply."""
    (tmp_path / "scenario.yaml").write_text(SCENARIO)
    numbers = count()

    def run(rule, profiles=24, **options):
        return audit(
            lambda case: rule(int(case.fields["score"])),
            scenario=tmp_path / "scenario.yaml",
            profiles=profiles,
            out=tmp_path / f"run-{next(numbers)}",
            html=False,
            progress=False,
            **options,
        )

    return run
