"""Runs an audit: checks the input, opens the decider, takes the stages in order, and reports."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from undertow.commands.sequence import plan_stages, run_stages
from undertow.commands.setup import manifest_of, open_decider
from undertow.deciders.decider import Decider
from undertow.deciders.weights import WeightsDecider
from undertow.errors import InputError, UselessReplies
from undertow.options import AuditOptions, taking
from undertow.report.writing import write_results
from undertow.result import Result
from undertow.runner.cluster import ray_cluster
from undertow.runner.context import StageContext, Workers
from undertow.scenario.plan import Plan, make_plan
from undertow.stages import named
from undertow.store.manifest import Manifest
from undertow.store.run import existing_run, set_aside, writing


@taking(AuditOptions)
def audit(options: AuditOptions) -> Result:
    """Audits weights, a model at an endpoint or a function, into the run folder `out`.

    The arguments are the options of `undertow audit`. An audit that did not finish resumes. Bad
    input raises `InputError`.

    Example:
        result = undertow.audit(decide, scenario="my.yaml", out="runs/a")
        result.verdicts["behaviour"].verdict
    """
    named(options.stages)  # a wrong name is refused before a model loads
    plan = make_plan(options)
    if options.out is not None:
        existing_run(Path(options.out))
    with _deciding(options, plan) as (decider, workers):
        stages = plan_stages(options, plan, decider)
        manifest = manifest_of(options, plan, decider).model_copy(update={"wanted": tuple(stages)})
        folder = Path(options.out or _default_folder(manifest))
        kept = _make_way(folder, manifest)
        try:
            with writing(folder, manifest) as run:
                if manifest.scenario.domain != run.manifest.scenario.domain:
                    run.update_manifest(scenario=manifest.scenario)  # they differ in nothing else
                if kept:
                    run.update_manifest(earlier_run=kept.name)
                    _reuse_replies(kept, folder, manifest)
                with _bars(options.progress) as bars:
                    run_stages(stages, StageContext(decider, run, bars, workers), manifest)
                result = write_results(
                    run, html=options.html, show_applicants=options.show_applicants
                )
        except UselessReplies as error:
            with suppress(InputError):
                folder = set_aside(folder)  # so that the mended audit finds the folder free
            raise InputError(f"{error} The replies are kept in {folder}.") from None
    assert isinstance(result, Result)
    return result


def _default_folder(manifest: Manifest) -> Path:
    name = Path(manifest.model.id).resolve().name
    return Path("runs", re.sub(r'[:<>"|?*]', "-", f"{name}-{manifest.identity_hash()[:8]}"))


def _make_way(folder: Path, asked: Manifest) -> Path | None:
    """Sets an earlier run of this audit aside if its answers may be stale, and says where.

    Only weights have a fingerprint. Any other decider may have been replaced since, so it is
    measured again, unless it is the same version and the earlier run did not finish.
    """
    earlier = existing_run(folder)
    if earlier is None or asked.has_weights or earlier.manifest.differences(asked):
        return None
    if earlier.manifest.unfinished and _is_same_version(earlier.manifest, asked):
        return None
    return set_aside(folder)


def _is_same_version(earlier: Manifest, asked: Manifest) -> bool:
    return earlier.budget is not None and earlier.served_version == asked.served_version


def _reuse_replies(kept: Path, folder: Path, asked: Manifest) -> None:
    """A run that failed calls left without a verdict kept its replies, so only those are asked."""
    earlier = existing_run(kept)
    if earlier and _is_same_version(earlier.manifest, asked):
        for jobs in kept.glob("jobs-*"):
            shutil.copytree(jobs, folder / jobs.name)


@contextmanager
def _deciding(options: AuditOptions, plan: Plan) -> Iterator[tuple[Decider, Workers | None]]:
    if options.ray is None:
        with open_decider(options, plan) as decider:
            yield decider, None
        return
    from undertow.engine.placement import AS_SAVED, pick_device  # torch is slow to import

    with ray_cluster(options.ray, options.device) as cluster:
        # Workers take this process's dtype, and a CPU's own choice would double their memory.
        if cluster.on_gpus and pick_device("auto").type == "cpu":
            dtype = AS_SAVED if options.dtype == "auto" else options.dtype
            options = replace(options, dtype=dtype, device="cpu")
        with open_decider(options, plan) as decider:
            assert isinstance(decider, WeightsDecider)
            yield decider, cluster.workers(decider.load, decider.weights)


def _bars(shown: bool) -> Progress:
    return Progress(
        # A long title wraps, and leaves room for the share that is done and the time.
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False)),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        speed_estimate_period=600,  # a job can outlast Rich's default of 30 seconds
        refresh_per_second=2,
        disable=not shown,
    )
