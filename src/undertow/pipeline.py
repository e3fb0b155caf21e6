"""Runs an audit: checks the input, loads the model, takes the stages in order, and reports."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from undertow import demo
from undertow.engine.source import Source, find_adapter, find_model
from undertow.errors import InputError
from undertow.publish import publish
from undertow.result import Result
from undertow.scenario.design import main_design, messages
from undertow.scenario.holdout import directions
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import Preset, load_preset
from undertow.scenario.spec import Scenario
from undertow.stages import Options, named, with_needs
from undertow.store.manifest import Engine, Manifest, Weights
from undertow.store.run import existing_run, writing

if TYPE_CHECKING:
    from undertow.engine.model import Model

_LIBRARIES = ("undertow-audit", "torch", "transformers", "peft", "numpy", "scipy", "pandas")


def audit(
    model: str | Path,
    *,
    adapter: str | Path | None = None,
    scenario: str | Path = "mortgage",
    preset: str = "standard",
    profiles: int | None = None,
    names: str | None = None,
    stages: str | Sequence[str] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    device: str = "auto",
    dtype: str = "auto",
    trust_remote_code: bool = False,
    target: str | None = None,
    proposer: str | Path | None = None,
    proposer_endpoint: str | None = None,
    prompts: Sequence[str] = (),
    sae: str | Path | None = None,
    sae_labels: str | Path | None = None,
    html: bool = True,
    progress: bool = True,
) -> Result:
    """Audits a model into the run folder `out`, or resumes the same audit there.

    The arguments are the options of `undertow audit`. Bad input raises `InputError`.
    """
    sizes = load_preset(preset, profiles=profiles)
    spec = load_scenario(scenario, names=names or sizes.names)
    if isinstance(prompts, str):
        raise InputError("Prompts to test must be a list of strings: put a single one in a list.")
    options = Options(target, proposer, proposer_endpoint, prompts, sae, sae_labels)
    wanted = with_needs([*named(stages), *options.implied_stages()])
    directions(spec, target)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    texts = messages(spec, *main_design(spec, sizes, seed))
    if out is not None:
        existing_run(Path(out))
    base = find_model(model)
    tuning = None if adapter is None else find_adapter(adapter)

    # Imported only now, so that the mistakes above are refused before torch loads.
    from undertow.engine.loading import load_model
    from undertow.measure.bench import Bench
    from undertow.measure.sequence import plan_stages, run_stages

    loaded = load_model(
        base,
        adapter=tuning,
        answers=(spec.answers.favourable, spec.answers.unfavourable),
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )
    # A prompt that is too long, or broken weights, must be refused before anything is written.
    loaded.encode(texts, system=spec.system)
    loaded.score(texts[:1], system=spec.system)
    manifest = _manifest(loaded, base, tuning, spec, sizes, seed)
    planned = plan_stages(wanted, loaded, manifest, options)
    default = Path("runs", f"{Path(base.name).resolve().name}-{manifest.identity_hash()[:8]}")
    with writing(default if out is None else Path(out), manifest) as run, _bars(progress) as bars:
        run_stages(planned, Bench(loaded, run, bars))
        return publish(run, html=html)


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


def _manifest(
    model: "Model",
    base: Source,
    tuning: Source | None,
    scenario: Scenario,
    preset: Preset,
    seed: int,
) -> Manifest:
    adapter = None if tuning is None else Weights(id=tuning.name, revision=tuning.fingerprint())
    shipped = Source(str(demo.ADAPTER), None)
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        model=Weights(id=base.name, revision=base.fingerprint()),
        adapter=adapter,
        demonstration=adapter is not None and adapter.revision == shipped.fingerprint(),
        dtype=model.dtype,
        device=model.device,
        engine=Engine(
            path=model.route.path, reason=model.route.reason, blocks=model.blocks, width=model.width
        ),
        chat_template=model.chat.template,
        scenario=scenario,
        preset=preset,
        seed=seed,
        versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    )
