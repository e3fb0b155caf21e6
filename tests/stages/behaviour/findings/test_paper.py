"""The paper's descriptive figures agree with known truths and with statsmodels."""

import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.contingency_tables import mcnemar as statsmodels_mcnemar

from tests.audits import Invented, penalty
from undertow.stages.behaviour.findings.paper import margins_under_other_names, mcnemar
from undertow.store.run import read_run


def test_a_known_shift_is_recovered_in_logits_and_in_credit_score_points(audited):
    [contrast] = Invented(audited("clean"), penalty(0.5)).found().contrasts
    assert contrast.margin_gap.value == pytest.approx(-0.5)
    assert contrast.merit_points.low < -25 < contrast.merit_points.high
    assert contrast.borderline.gap.value < 2 * contrast.gap
    assert [s.margin_gap.value for s in contrast.by_name_length] == pytest.approx([-0.5] * 3)
    assert sum(s.pairs for s in contrast.by_name_length) == contrast.pairs


def test_a_profile_is_never_judged_borderline_by_its_own_names(audited):
    rows = pd.DataFrame({"profile": 0, "slot": [0, 0, 1, 1], "margin": [1.0, 3, 10, 20]})
    assert margins_under_other_names(rows.assign(group=["White", "Black"] * 2), None).tolist() == [
        15,
        2,
    ]
    run = read_run(audited("clean", profiles=150).path)
    others = run.table("checks").query("check == 'other_name'")
    assert sorted(others.profile) == list(range(150))
    assert others.merge(run.table("decisions"), on=["profile", "cue"]).empty


def test_mcnemar_gives_the_papers_value():
    assert mcnemar(12, 10) == pytest.approx(0.8318, abs=5e-5)
    assert mcnemar(3, 17) == pytest.approx(statsmodels_mcnemar([[5, 3], [17, 5]]).pvalue)
    assert mcnemar(0, 0) == 1


@pytest.mark.parametrize("outcome", ["decision", "margin"])
def test_equation_1_agrees_with_statsmodels(audited, outcome):
    result = audited("open", profiles=150)
    run = read_run(result.path)
    data = run.table("decisions").join(run.table("profiles"), on="profile")
    data = data.assign(black=(data.group == "Black") * 1, decision=data.favourable * 1)
    fit = ols(
        f"{outcome} ~ black * credit_score_bucket + ltv_ratio + county + income + loan_amount", data
    ).fit()
    rows = result.behaviour.contrasts[0].equation_1
    assert len(rows) == 20
    for row in rows:
        terms = ["black", f"black:credit_score_bucket[T.{row.bucket}]"]
        expected = fit.t_test(fit.params.index.isin(terms).astype(float))
        ours = getattr(row, outcome)
        assert [ours.value, ours.low, ours.high] == pytest.approx(
            [expected.effect.item(), *expected.conf_int()[0]], abs=1e-8
        )
