"""Finds sparse autoencoders in Gemma Scope 2's or SAELens's layout, and checks that they fit."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files
from safetensors import SafetensorError, safe_open

from undertow.engine.source import hub_errors
from undertow.errors import InputError, first_line
from undertow.scenario.presets import scaled_layers

_PAPER_LAYERS = (12, 24, 31, 41)
_GEMMA_SCOPE, _SAELENS = "params.safetensors", "sae_weights.safetensors"
_PAPERS_SIZE = "width_16k_l0_medium"
_GEMMA_3 = re.compile(r"gemma-3-(270m|1b|4b|12b|27b)(-it|-pt)?", re.IGNORECASE)
_BLOCK_OUTPUT = re.compile(r"blocks\.(\d+)\.hook_resid_(post|pre)|(?:\w+\.)*(?:layers|h)\.(\d+)")
_TENSORS = {"w_enc", "b_enc", "w_dec", "b_dec"}


@dataclass(frozen=True)
class SaeFile:
    name: str  # its folder within the source
    layer: int  # the block whose output it reads
    weights: Path
    k: int | None = None
    subtracts_decoder_bias: bool = False
    scales_by_decoder_norm: bool = False
    link: str = ""  # to Neuronpedia, less the feature's number


def default_source(model: str) -> str | None:
    """The Gemma Scope 2 release that was trained on this very model, if there is one."""
    found = _GEMMA_3.fullmatch(Path(model).name)
    return found and f"google/gemma-scope-2-{found[1]}{found[2] or '-pt'}".lower()


def find_saes(source: str, *, blocks: int, width: int) -> list[SaeFile]:
    """At most four: those nearest to the depths that the paper uses."""
    files, fetch = _listing(source)
    weights = [file for file in files if file.name in (_GEMMA_SCOPE, _SAELENS)]
    if not weights:
        raise InputError(f"SAE {source} holds neither {_GEMMA_SCOPE} nor {_SAELENS}.")
    weights = [file for file in weights if "resid_post" in file.parts] or weights
    weights = [file for file in weights if file.parent.name.endswith(_PAPERS_SIZE)] or weights
    by_layer: dict[int, SaeFile] = {}
    refusals = []
    for file in sorted(weights):
        try:
            found = (
                _gemma_scope(source, file) if file.name == _GEMMA_SCOPE else _saelens(file, fetch)
            )
            by_layer.setdefault(found.layer, found)
        except InputError as refusal:
            refusals.append(refusal)
    if not by_layer:
        raise refusals[0]
    chosen = set(by_layer)
    if len(chosen) > len(_PAPER_LAYERS):
        wanted = scaled_layers(_PAPER_LAYERS, blocks)
        chosen = {min(by_layer, key=lambda layer: abs(layer - depth)) for depth in wanted}
    saes = [by_layer[layer] for layer in sorted(chosen)]
    saes = [replace(sae, weights=fetch(PurePosixPath(sae.weights.as_posix()))) for sae in saes]
    for sae in saes:
        _require_fit(sae, blocks, width)
    return saes


def _listing(source: str) -> tuple[list[PurePosixPath], Callable[[PurePosixPath], Path]]:
    """Every file under a folder or a Hub id, which may end in a subfolder, and how to get one."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return [PurePosixPath(p.as_posix()) for p in folder.resolve().rglob("*")], Path
    parts = source.split("/")
    repository, inside = "/".join(parts[:2]), tuple(parts[2:])
    if folder.exists() or len(parts) < 2 or parts[0] in ("", ".", "..", "~"):
        raise InputError(f"SAE {source} is neither a folder nor a Hugging Face id.")

    def fetch(file: PurePosixPath) -> Path:
        with hub_errors("SAE", repository, str(file)):
            return Path(hf_hub_download(repository, str(file)))

    with hub_errors("SAE", repository, "files"):
        files = map(PurePosixPath, list_repo_files(repository))
    return [file for file in files if file.parts[: len(inside)] == inside], fetch


def _gemma_scope(source: str, file: PurePosixPath) -> SaeFile:
    place, folder = file.parent.parent.name, file.parent.name
    layer = re.match(r"layer_(\d+)_", folder)
    name = f"{place}/{folder}"
    if not layer or not place.startswith("resid_post"):
        raise InputError(
            f"SAE {name} is not at a block's output. Use one in a folder such as "
            f"resid_post/layer_12_{_PAPERS_SIZE}."
        )
    release = re.search(r"gemma-scope-2-(\w+(?:-it)?)", f"{source} {file}")
    listed = release and place == "resid_post" and folder.endswith(_PAPERS_SIZE)
    link = f"gemma-3-{release[1]}/{layer[1]}-gemmascope-2-res-16k" if release and listed else None
    return SaeFile(name, int(layer[1]), Path(file), link=_neuronpedia(link))


def _saelens(file: PurePosixPath, fetch: Callable[[PurePosixPath], Path]) -> SaeFile:
    name = file.parent.name
    try:
        settings: dict[str, Any] = json.loads(fetch(file.with_name("cfg.json")).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"SAE {name} has no readable cfg.json: {first_line(error)}.") from error
    settings |= settings.get("metadata") or {}  # where SAELens 6 keeps the hook point
    hook = settings.get("hook_name") or settings.get("hook_point")
    found = _BLOCK_OUTPUT.fullmatch(str(hook))
    if not found:
        raise InputError(
            f"SAE {name} has the hook point {hook}, which is not a block's output. Use one "
            "trained on the residual stream, such as blocks.12.hook_resid_post."
        )
    # Before version 6, TopK was an activation function of the standard architecture.
    options = settings.get("activation_fn_kwargs") or {}
    activation = settings.get("activation_fn_str") or settings.get("activation_fn") or "relu"
    kind = settings.get("architecture", "standard")
    if (
        kind not in ("standard", "jumprelu", "topk")
        or activation not in ("relu", "topk")
        or options.get("signed")
    ):
        raise InputError(
            f"SAE {name} is of a kind that is not read. Use standard, JumpReLU or TopK."
        )
    if settings.get("normalize_activations") not in (None, False, "none"):
        raise InputError(f"SAE {name} normalises its input. Fold that into its weights first.")
    return SaeFile(
        name,
        int(found[1] or found[3]) - (found[2] == "pre"),
        Path(file),
        k=settings.get("k") or options.get("k") if "topk" in (kind, activation) else None,
        subtracts_decoder_bias=settings.get("apply_b_dec_to_input", True),
        scales_by_decoder_norm=settings.get("rescale_acts_by_decoder_norm", False),
        link=_neuronpedia(settings.get("neuronpedia_id")),
    )


def _neuronpedia(identifier: str | None) -> str:
    known = identifier and re.fullmatch(r"[\w.-]+/[\w.-]+", identifier)
    return f"https://www.neuronpedia.org/{identifier}/" if known else ""


def _require_fit(sae: SaeFile, blocks: int, width: int) -> None:
    try:
        with safe_open(sae.weights, "numpy") as file:
            names = file.keys()
            shapes = {name.lower(): file.get_slice(name).get_shape() for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(f"SAE {sae.name} could not be read: {first_line(error)}.") from error
    if odd := (shapes.keys() - {"threshold"}) ^ _TENSORS:
        raise InputError(f"SAE {sae.name} is not in a known layout: see its tensor {min(odd)}.")
    if shapes["w_enc"][0] != width:
        raise InputError(
            f"SAE {sae.name} reads a width of {shapes['w_enc'][0]}, but this model's is {width}. "
            "Use one that was trained on this model."
        )
    if sae.layer not in range(blocks):
        raise InputError(
            f"SAE {sae.name} reads the output of block {sae.layer}, but this model has blocks 0 "
            f"to {blocks - 1}."
        )
