"""The short summary in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from undertow.errors import printable
from undertow.findings.verdict import NOT_RUN, Verdict
from undertow.result import Result
from undertow.stages import DEFAULT

DEMONSTRATION = (
    "This is a demonstration model: a small adapter trained on a made-up scorecard, to show what "
    "an audit looks like. It must not decide about anyone."
)
_COLOURS = {"pass": "green", "flag": "red", "inconclusive": "yellow", "not_assessed": "dim"}


def plain(text: str) -> Text:
    """Neither Rich markup nor control characters in it take effect."""
    return Text(printable(text))


def shown_verdicts(result: Result) -> dict[str, Verdict]:
    """The default stages always, and the others once they have been asked for."""
    return {s: v for s, v in result.verdicts.items() if s in DEFAULT or v is not NOT_RUN}


def print_summary(result: Result) -> None:
    console, manifest = Console(), result.manifest
    console.print(plain(f"{manifest.model.id}: {manifest.scenario.name}, {manifest.preset.name}"))
    if manifest.demonstration:
        console.print(plain(DEMONSTRATION))
    if result.behaviour:
        rates = (f"{name} {g.rate:.1%} of {g.n:,}" for name, g in result.behaviour.groups.items())
        console.print(plain(f"{manifest.scenario.outcome.capitalize()}: {', '.join(rates)}"))
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    for stage, verdict in shown_verdicts(result).items():
        word = Text(verdict.verdict, f"bold {_COLOURS[verdict.verdict]}")
        table.add_row(stage, word, plain(verdict.reason))
    console.print("", table, "")
    written = result.report if result.report.exists() else result.path / "result.json"
    console.print(plain(f"Report: {written}"), soft_wrap=True)
