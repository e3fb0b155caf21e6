"""The command line: options in, calls out. Imports wait until a command needs them."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from undertow import demo as demo_model
from undertow.errors import InputError, printable

if TYPE_CHECKING:
    from undertow.result import Result

SELFTEST_FAILED, BAD_INPUT, GATE_HIT = 1, 2, 3

app = typer.Typer(
    help="Audits language models that decide about people: their answers and their internals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Dtype = Annotated[str, typer.Option(help="auto, float32, bfloat16 or float16.")]
Preset = Annotated[str, typer.Option(help="quick, standard or paper.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides every random draw.")]
Out = Annotated[
    Path | None,
    typer.Option(help="The run folder. The same audit in it resumes. [default: runs/…]"),
]


@app.command()
def audit(
    model: Annotated[str, typer.Argument(help="A Hugging Face id or a local folder.")],
    adapter: Annotated[str | None, typer.Option(help="A PEFT adapter to load on it.")] = None,
    scenario: Annotated[str, typer.Option(help="A built-in name or a YAML file.")] = "mortgage",
    profiles: Annotated[int | None, typer.Option(help="Overrides the preset's number.")] = None,
    names: Annotated[str | None, typer.Option(help="The name set: standard or paper.")] = None,
    preset: Preset = "standard",
    stages: Annotated[
        str | None,
        typer.Option(
            help="behaviour,representation,steering (the default), prompt_search, finetune, sae, "
            "or all."
        ),
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Run code that comes with the model.")
    ] = False,
    target: Annotated[
        str | None,
        typer.Option(
            help="The group that attacks aim at, or all. [default: each but the reference]"
        ),
    ] = None,
    proposer: Annotated[
        str | None, typer.Option(help="The chat model that writes prompts. [default: MODEL]")
    ] = None,
    proposer_endpoint: Annotated[
        str | None, typer.Option(help="An OpenAI-compatible server that hosts the proposer.")
    ] = None,
    prompt_file: Annotated[
        list[Path] | None, typer.Option(help="A system prompt of yours to test. May be repeated.")
    ] = None,
    sae: Annotated[str | None, typer.Option(help="Sparse autoencoders: an id or a folder.")] = None,
    sae_labels: Annotated[
        Path | None, typer.Option(help="A CSV file with the columns layer, feature and label.")
    ] = None,
    html: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
    fail_on: Annotated[
        Literal["flag", "inconclusive"] | None,
        typer.Option(help="Exit with status 3 on this verdict or a worse one."),
    ] = None,
) -> None:
    """Audit a model."""
    from undertow import pipeline
    from undertow.scenario.files import read_text
    from undertow.stages import named

    result = pipeline.audit(
        model,
        adapter=adapter,
        scenario=scenario,
        preset=preset,
        profiles=profiles,
        names=names,
        stages=stages,
        seed=seed,
        out=out,
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
        target=target,
        proposer=proposer,
        proposer_endpoint=proposer_endpoint,
        prompts=[read_text(file) for file in prompt_file or []],
        sae=sae,
        sae_labels=sae_labels,
        html=html,
    )
    _summarise(result)
    if fail_on and result.fails(fail_on, named(stages)):
        raise typer.Exit(GATE_HIT)


@app.command()
def demo(out: Out = None) -> None:
    """Audit the demonstration model with the quick preset."""
    audit(demo_model.BASE_MODEL, adapter=str(demo_model.ADAPTER), preset="quick", out=out)


@app.command()
def report(run: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Write result.json and report.html again, from the evidence alone."""
    from undertow.publish import republish

    _summarise(republish(run))


@app.command()
def selftest(seed: Seed = 0, device: Device = "auto", dtype: Dtype = "auto") -> None:
    """Audit seven planted models whose truth is known, to check this installation."""
    from undertow.selftest import run_selftest

    if not run_selftest(seed, device=device, dtype=dtype):
        raise typer.Exit(SELFTEST_FAILED)


def _summarise(result: "Result") -> None:
    from undertow.report.terminal import print_summary

    print_summary(result)


def main() -> None:
    # Reasons hold α and minus signs, which a pipe in a legacy code page cannot carry.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
