"""The split into applicants to learn on and applicants to test on."""

import pytest

from undertow.scenario.holdout import sample
from undertow.scenario.loading import load_scenario


@pytest.mark.parametrize("names", ["standard", "paper"])
def test_held_out_applicants_share_no_name_or_profile_with_the_others(names):
    scenario, groups = load_scenario(names=names), ("Black", "White")
    seen = sample(scenario, groups, 500, 3, "one", held_out=False)
    unseen = sample(scenario, groups, 500, 3, "another", held_out=True)
    assert seen.profiles.merge(unseen.profiles).empty
    assert not set(seen.rows.cue) & set(unseen.rows.cue)
    assert unseen.rows.cue.nunique() / (2 * len(scenario.names("Black"))) == pytest.approx(
        0.4, abs=0.01
    )
