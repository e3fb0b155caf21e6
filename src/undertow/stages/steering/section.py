"""The two functions through which the report shows the steering stage. `report/` holds them."""

from undertow.stages.steering.report.section import sections
from undertow.stages.steering.report.summary_chart import chart

__all__ = ["chart", "sections"]
