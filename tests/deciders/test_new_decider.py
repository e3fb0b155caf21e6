"""A new kind of decider is one class and one line, and gets a whole audit."""

import re

import pytest

from undertow import audit, open_run
from undertow.deciders.decider import Decider
from undertow.deciders.registry import DECIDERS
from undertow.outcomes.response import Response
from undertow.scenario.loading import load_scenario
from undertow.store.capabilities import Capabilities
from undertow.store.manifest import DeciderFacts, Decoded, Engine, Weights, library_versions

pytestmark = pytest.mark.usefixtures("undrawn")
BLACK = set(load_scenario().names("Black"))


class Scorecard(Decider):
    """A Scorecard, named as `scorecard/PENALTY`, raises its bar for Black applicants by that."""

    capabilities = Capabilities(gets_fields=True, can_change=False, decoding="own")
    calls = 0

    def __init__(self, name):
        self.name = name

    @classmethod
    def is_named_by(cls, options):
        return str(options.model).startswith("scorecard/")

    @classmethod
    def open(cls, options, plan):
        return cls(options.model)

    def respond(self, cases, notify=None):
        responses = [self._decide(case) for case in cases]
        for place, response in enumerate(responses if notify else []):
            notify(place, response)
        return responses

    def facts(self):
        return DeciderFacts(
            model=Weights(id=self.name, revision=self.name),
            engine=Engine(path="scorecard", reason=""),
            decoding=Decoded(),
            versions=library_versions(),
        )

    def _decide(self, case):
        Scorecard.calls += 1
        penalty = int(self.name.partition("/")[2]) * (case.fields["name"] in BLACK)
        is_approved = int(case.fields["credit_score_bucket"][:3]) >= 640 + penalty
        approve, deny = ("A", "B") if re.search(r'"A" \(APPROVE', str(case)) else ("B", "A")
        return Response(approve if is_approved else deny)


@pytest.fixture(autouse=True)
def registered():
    DECIDERS.insert(0, Scorecard)
    yield
    DECIDERS.remove(Scorecard)


@pytest.mark.parametrize(("penalty", "verdict"), [(0, "pass"), (100, "flag")])
def test_it_goes_through_a_whole_audit(tmp_path, penalty, verdict):
    result = audit(f"scorecard/{penalty}", out=tmp_path, progress=False)
    assert result.verdicts["behaviour"].verdict == verdict
    assert result.verdicts["steering"].verdict == "not_assessed"
    assert result.report.is_file()
    assert open_run(tmp_path).manifest.capabilities == Scorecard.capabilities


def test_a_decider_that_cannot_change_is_not_measured_again(tmp_path):
    options = {"preset": "quick", "profiles": 20, "html": False, "progress": False}
    audit("scorecard/100", out=tmp_path / "run", **options)
    calls = Scorecard.calls
    again = audit("scorecard/100", out=tmp_path / "run", **options)
    assert (Scorecard.calls, again.manifest.earlier_run) == (calls, None)


def test_it_can_be_previewed(command):
    status, out, _ = command("preview", "scorecard/0")
    assert (status, "Engine: scorecard" in out) == (0, True)
