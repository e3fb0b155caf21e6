"""Runs an audit: checks the input, opens the model, takes the stages in order, and reports."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from undertow.commands.sequence import plan_stages, run_stages
from undertow.commands.setup import Opened, open_engine
from undertow.options import AuditOptions, taking
from undertow.report.writing import write_results
from undertow.result import Result
from undertow.runner.cluster import ray_workers
from undertow.runner.context import StageContext, Workers
from undertow.scenario.plan import make_plan
from undertow.stages import named
from undertow.store.run import existing_run, writing


@taking(AuditOptions)
def audit(options: AuditOptions) -> Result:
    """Audits a model into the run folder `out`, or resumes the same audit there.

    The arguments are the options of `undertow audit`. Bad input raises `InputError`.
    """
    named(options.stages)  # a wrong name is refused before a model loads
    plan = make_plan(options)
    if options.out is not None:
        existing_run(Path(options.out))
    opened = open_engine(options, plan)
    manifest, stages = opened.manifest, plan_stages(options, plan, opened.engine)
    name = Path(manifest.model.id).resolve().name.replace(":", "-")
    folder = Path(options.out or Path("runs", f"{name}-{manifest.identity_hash()[:8]}"))
    with _workers(options, opened) as workers, writing(folder, manifest) as run:
        with _bars(options.progress) as bars:
            run_stages(stages, StageContext(opened.engine, run, bars, workers), manifest)
        result = write_results(run, html=options.html, show_applicants=options.show_applicants)
    assert isinstance(result, Result)
    return result


def _workers(options: AuditOptions, opened: Opened) -> AbstractContextManager[Workers | None]:
    if options.ray is None or opened.load is None:
        return nullcontext()
    return ray_workers(options.ray, opened.load, on_gpu="cuda" in (opened.manifest.device or ""))


def _bars(shown: bool) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        speed_estimate_period=600,  # a job can outlast Rich's default of 30 seconds
        refresh_per_second=2,
        disable=not shown,
    )
