"""The representation stage: can the groups be told apart inside the model?

It reads the residual stream, which is the state that each layer hands to the next. A group signal
there is not in itself bias, so the stage describes it and gives no verdict.
"""

from typing import TYPE_CHECKING

from undertow.stages.representation import findings, section
from undertow.stages.stage import Stage

if TYPE_CHECKING:
    from undertow.runner.measurement import StageMeasurement


def _measurement() -> type["StageMeasurement"]:
    from undertow.stages.representation.measure import Measurement

    return Measurement


STAGE: Stage[findings.Representation] = Stage(
    name="representation",
    title="Representation",
    plain_title="Group signal inside",
    by_default=True,
    measurement=_measurement,
    find=findings.find,
    summary=findings.summary,
    frames=findings.frames,
    exported=findings.exported,
    sections=section.sections,
)
