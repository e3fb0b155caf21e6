"""The two functions through which the report shows the steering stage. `report/` holds them."""

from undertow.stages.steering.report.section import chart, sections

__all__ = ["chart", "sections"]
