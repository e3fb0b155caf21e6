"""Chooses the presenter for a result. No other document needs to know which kind of run it has.

A `Result` comes from an audit, which questions a system. An `Analysis` tests recorded decisions.
"""

from undertow.documents.analysis import AnalysisPresenter
from undertow.documents.audit import AuditPresenter
from undertow.documents.presenter import Presenter
from undertow.result import Analysis, Result


def presenter_of(result: Result | Analysis) -> Presenter:
    """Return the presenter that puts this result into words."""
    match result:
        case Result():
            return AuditPresenter(result)
        case Analysis():
            return AnalysisPresenter(result)
