"""Jobs that read a model at its answer, after the reasoning that it wrote."""

import pickle

import numpy as np

from undertow import Steer, load_model
from undertow.deciders.replies import Replier
from undertow.options import AuditOptions
from undertow.planted.reasoner import IS_LAST, OWN_GROUP, Reasoner, plant_reasoner
from undertow.runner.holding import AtTheAnswer
from undertow.runner.jobs import SweepJob
from undertow.scenario.plan import make_plan

SEED = 1000


def test_a_vector_at_the_cue_has_the_reasoning_written_again_and_one_at_the_answer_not(tmp_path):
    model = load_model(plant_reasoner(Reasoner(SEED, shading=2), tmp_path))
    plan = make_plan(AuditOptions("", profiles=8))
    prompts, keys, replier = plan.prompts[:16], [()] * 16, Replier(plan.scenario, 0.0, 9)
    responses = replier.replies(model, prompts, keys)
    own = np.array([response.options["A"] - response.options["B"] for response in responses])
    cues = model.cue_tokens(prompts, [prompts[row ^ 1] for row in range(16)])
    # The decision never reads the group, so only a new judgement can change it.
    group, broken = 40 * np.eye(model.width)[OWN_GROUP], -9 * np.eye(model.width)[IS_LAST]
    steers = [Steer(0, group, "cue", cues), Steer(0, group, "last"), Steer(2, broken, "all")]
    replies = [response.written for response in responses]
    job = AtTheAnswer(prompts, SweepJob(prompts, steers), replies, replier, keys)
    found = pickle.loads(pickle.dumps(job)).run(model)  # as it would reach another machine
    assert 0 < (own > 0).sum() < 16
    np.testing.assert_allclose(found["margin"][0], own - 4 * (own > 0), atol=0.01)
    np.testing.assert_allclose(found["margin"][1], own, atol=0.01)
    np.testing.assert_allclose(found["answer_mass"].mean(1), [1, 1, 0], atol=0.01)
