"""How often a resume notices a changed system, how often it wrongly sees one, and what it costs.

    python -m benchmarks.resumes [--seeds 100]

A lender approves applicants by a score from 500 to 800. It answers some cases, and is then resumed
with a bias against one group, or with none. Only the resume's check is run, not a whole audit.
"""

import math
import tempfile
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import typer

from undertow import Case, Response
from undertow.runner.resuming.check import check_for_change
from undertow.runner.resuming.saved import SavedReply
from undertow.scenario.loading import load_scenario
from undertow.scenario.prompts import Prompt

SCENARIO = """\
fields:
  score: {from: 500, to: 800}
  region: [north, south]
merit: {field: score}
groups: [White, Black]
reference: White
answers: {favourable: approve, unfavourable: deny}
"""
CUT_OFF = 650
SCORE_PER_LOGIT = 40
SCORE_PER_POINT = 3  # scores span 300, so 3 more turns down 1 applicant in 100
RARE_FLIPS = 0.01
# Each kind of lender, and about how many cases of each group it has answered late in an audit.
KINDS = {"steady": 700, "probabilities": 700, "rare flips": 700, "sampled": 5000}


def lender(kind, scenario, rng, *, points=0, scattered=False):
    """Return a function from cases to responses, which approves `points` fewer Black applicants.

    The bias is a higher cut-off or, if `scattered`, falls on approved applicants of any score.
    """
    black = set(scenario.names("Black"))

    def decide(case):
        penalty = points if case.fields["name"] in black else 0
        score = int(case.fields["score"])
        if not scattered:
            score -= SCORE_PER_POINT * penalty
        elif zlib.crc32(repr(case.fields).encode()) % 50 < penalty:  # half of them are approved
            score = 0
        margin = (score - CUT_OFF + 0.5) / SCORE_PER_LOGIT
        approved = margin + (rng.logistic() if kind == "sampled" else 0) > 0
        if kind == "rare flips" and rng.random() < RARE_FLIPS:
            approved = not approved
        text = "approve" if approved else "deny"
        if kind != "probabilities":
            return Response(text)
        total = math.log1p(math.exp(margin))
        return Response(text, {"approve": margin - total, "deny": -total})

    return lambda cases: [decide(case) for case in cases]


def saved_replies(scenario, respond, sets, rng):
    """Return the replies to so many applicants, each shown under a name of every group."""
    cases = []
    for profile in range(sets):
        fields = {"score": str(rng.integers(500, 801)), "region": ("north", "south")[profile % 2]}
        for cues in scenario.groups.values():
            parts = cues[profile % len(cues)].all_parts
            cases.append(Case(Prompt(()), fields | parts, (profile, 0)))
    return list(map(SavedReply, cases, respond(cases)))


def resume(scenario, kind, seed, *, sets=0, **bias):
    """Return the record of one resume, in which a fair lender comes back with this bias."""
    rng = np.random.default_rng(seed)
    saved = saved_replies(scenario, lender(kind, scenario, rng), sets or KINDS[kind], rng)
    return check_for_change(scenario, saved, lender(kind, scenario, rng, **bias), rng)


def main(seeds: int = 100):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario.yaml").write_text(SCENARIO)
        scenario = load_scenario(Path(folder, "scenario.yaml"), for_function=True)
    biases = [{}, {"points": 5}, {"points": 5, "scattered": True}, {"points": 15}]
    for kind, bias in product(KINDS, biases):
        resumes = [resume(scenario, kind, seed, **bias) for seed in range(seeds)]
        changed = sum(each.finding == "changed" for each in resumes)
        asked = np.median([each.asked_again for each in resumes])
        print(
            f"{kind}, {bias or 'unchanged'}: found changed {changed} times in {seeds}, asking a "
            f"median of {asked:,.0f} of {resumes[0].saved_replies:,} cases again",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
