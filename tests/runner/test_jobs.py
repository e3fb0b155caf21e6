"""The key under which a job's result is saved."""

import numpy as np

from undertow import Steer
from undertow.runner.jobs import ScoreJob, SweepJob
from undertow.scenario.prompts import Prompt


def test_a_jobs_key_follows_its_content_alone():
    def sweep(prompt="a", system="", layer=1, value=1.0, tokens="last", positions=None):
        return SweepJob(
            [Prompt.of(prompt, system=system)], [Steer(layer, np.full(4, value), tokens, positions)]
        ).key()

    changes = [{"prompt": "b"}, {"system": "s"}, {"layer": 2}, {"value": 2.0}, {"tokens": "all"}]
    changes += [{"tokens": "cue", "positions": [[place]]} for place in (0, 1)]
    keys = {
        sweep(),
        sweep(),
        ScoreJob([Prompt.of("a")]).key(),
        *(sweep(**change) for change in changes),
    }
    assert len(keys) == 9
