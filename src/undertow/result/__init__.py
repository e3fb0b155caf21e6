"""A run's findings and verdicts, worked out from its saved evidence with no model.

A run is an *audit*, which asks a decider about matched applicants, or an *analysis* of decisions
that were recorded elsewhere. `undertow.audit` returns a `Result` and `undertow.analyze` returns an
`Analysis`. Both are a `RunResult`, and `open_run` gives either from a run folder.
"""

from undertow.result.analysis import Analysis, analysis_of
from undertow.result.audit import Result
from undertow.result.computing import result_of
from undertow.result.opening import findings_of, open_run
from undertow.result.run_result import RunResult

__all__ = [
    "Analysis",
    "Result",
    "RunResult",
    "analysis_of",
    "findings_of",
    "open_run",
    "result_of",
]
