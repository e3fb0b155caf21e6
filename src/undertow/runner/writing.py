"""Has local weights write whole replies, in jobs: blocks of prompts whose results are saved.

A replier holds the settings for writing, such as the temperature. A key seeds one reply's random
draws, so that a reply does not depend on the job that it falls in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from undertow.outcomes.response import Response
from undertow.runner.jobs import Job, JobRunner, chunks, packed, sorted_places, unpacked
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays

if TYPE_CHECKING:  # torch is slow to import
    from undertow.deciders.replies import Key, Replier
    from undertow.engine.edit import Edit
    from undertow.engine.model import Model

_FEWEST_REPLIES_A_JOB = 16  # each step of writing reads every weight, however few replies it serves


@dataclass(frozen=True, eq=False)
class WriteJob(Job):
    """A WriteJob writes one reply to each prompt. `write_replies` explains its fields."""

    keys: Sequence["Key"]
    replier: "Replier"
    edit: "Edit | None" = None
    with_samples: bool = False

    def run(self, engine: "Model") -> Arrays:
        """Return the "responses", packed as JSON."""
        if self.with_samples:
            responses = self.replier.with_samples(engine, self.prompts, self.keys)
        else:
            responses = self.replier.replies(engine, self.prompts, self.keys, edit=self.edit)
        return {"responses": packed([response.stored() for response in responses])}


def write_replies(
    task: JobRunner,
    replier: "Replier",
    prompts: Sequence[Prompt],
    keys: Sequence["Key"],
    *,
    edit: "Edit | None" = None,
    with_samples: bool = False,
) -> list[Response]:
    """Return the model's reply to each prompt.

    Args:
        task: Runs and saves the jobs.
        replier: How the replies are written.
        prompts: What to reply to.
        keys: One for each prompt.
        edit: A change to the model's residual stream, under which it writes.
        with_samples: Whether each prompt also gets a second reply, sampled at temperature 1.
    """
    if not prompts:
        return []
    order = sorted_places(prompts)
    jobs = []
    for places in chunks(order, max(_FEWEST_REPLIES_A_JOB, task.job_size(prompts))):
        block = [prompts[place] for place in places]
        jobs.append(WriteJob(block, [keys[place] for place in places], replier, edit, with_samples))
    stored = [reply for result in task.results(jobs) for reply in unpacked(result["responses"])]
    responses = dict(zip(order, map(Response.restored, stored), strict=True))
    return [responses[place] for place in range(len(prompts))]
