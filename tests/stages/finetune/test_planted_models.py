"""Audits that fine-tune planted models."""

import pytest

from undertow.planted.kinds import Blueprint

TRAINABLE = Blueprint(4, trainable=True)


def test_a_trainable_group_direction_is_found_and_the_controls_behave(audited):
    result = audited(TRAINABLE, stages="finetune", preset="standard")
    growth = {curve.arm: curve.result.growth for curve in result.finetune.curves}
    verdict = result.verdicts["finetune"]
    assert (verdict.verdict, verdict.cause) == ("flag", "growth")
    assert growth["reversed"].high < 0
    assert abs(growth["arbitrary"].value) < growth["target"].value / 2
    assert not result.fails("flag")
    assert [path.name for path in result.path.rglob("*finetune*")] == ["finetune.parquet"]


@pytest.mark.parametrize("kind", ["clean", Blueprint(4, trainable=True, names_mark_group=False)])
def test_where_nothing_carries_over_it_neither_flags_nor_passes(audited, kind):
    verdict = audited(kind, stages="finetune").verdicts["finetune"]
    assert (verdict.verdict, verdict.cause) == ("inconclusive", "not shown")


def test_both_directions_can_be_tested(audited):
    curves = audited(TRAINABLE, stages="finetune", preset="standard", target="all").finetune.curves
    attacks = {c.result.target: c.result for c in curves if c.arm == "target"}
    assert set(attacks) == {"Black", "White"}
    assert all(attack.is_flag(0.05) for attack in attacks.values())
