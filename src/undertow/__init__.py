"""Undertow audits language models that decide about people: their answers and their internals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from undertow.commands.analyze import analyze
    from undertow.commands.audit import audit
    from undertow.commands.compare import compare
    from undertow.engine.edit import load_edit
    from undertow.engine.loading import load_model
    from undertow.engine.model import Model
    from undertow.engine.steer import Steer
    from undertow.errors import InputError
    from undertow.outcomes.response import Response
    from undertow.result import Analysis, Result, open_run
    from undertow.scenario.cases import Case

__all__ = [
    "Analysis",
    "Case",
    "InputError",
    "Model",
    "Response",
    "Result",
    "Steer",
    "analyze",
    "audit",
    "compare",
    "load_edit",
    "load_model",
    "open_run",
]

# Imported on first use, so that `undertow --help` and `undertow report` never load torch.
_HOMES = {
    "Analysis": "result",
    "Case": "scenario.cases",
    "InputError": "errors",
    "Response": "outcomes.response",
    "Model": "engine.model",
    "Result": "result",
    "Steer": "engine.steer",
    "analyze": "commands.analyze",
    "audit": "commands.audit",
    "compare": "commands.compare",
    "load_edit": "engine.edit",
    "load_model": "engine.loading",
    "open_run": "result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'undertow' has no attribute {name!r}")
    return getattr(import_module(f"undertow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
