"""This module finds sparse autoencoders (SAEs) for a model, and checks that they fit it.

It reads two layouts: Gemma Scope 2's, where the folder's name gives the layer, and SAELens's, where
a cfg.json does. "The paper" is the study that Undertow's `paper` preset repeats.
"""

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

# The layers and the size of the SAEs in the paper, whose model is Gemma 3 12B.
_PAPER_LAYERS = (12, 24, 31, 41)
_PAPERS_SIZE = "width_16k_l0_medium"
# The name of the weights' file tells the two layouts apart.
_GEMMA_SCOPE = "params.safetensors"
_SAELENS = "sae_weights.safetensors"
_GEMMA_3 = re.compile(r"gemma-3-(270m|1b|4b|12b|27b)(-it|-pt)?", re.IGNORECASE)
# A hook point on the residual stream, as TransformerLens names it or as a module's path.
_BLOCK_OUTPUT = re.compile(
    r"blocks\.(?P<block>\d+)\.hook_resid_(?P<side>post|pre)"
    r"|(?:\w+\.)*(?:layers|h)\.(?P<module>\d+)"
)
_REQUIRED_TENSORS = {"w_enc", "b_enc", "w_dec", "b_dec"}


@dataclass(frozen=True)
class SaeFile:
    """An SaeFile says where one SAE's weights are, and how they are to be used.

    Attributes:
        name: Its folder within the source.
        layer: The block whose output it reads.
        weights: Its safetensors file.
        k: For a TopK SAE, how many features are active.
        subtracts_decoder_bias: Whether the decoder's bias is taken from a state before encoding.
        scales_by_decoder_norm: Whether an activation is multiplied by its decoder row's length.
        link: The address of its features on Neuronpedia, to which a feature's number is added.
    """

    name: str
    layer: int
    weights: Path
    k: int | None = None
    subtracts_decoder_bias: bool = False
    scales_by_decoder_norm: bool = False
    link: str = ""


def default_source(model: str) -> str | None:
    """Return the Gemma Scope 2 release that was trained on this very model, if there is one.

    Example:
        >>> default_source("google/gemma-3-12b-it")
        'google/gemma-scope-2-12b-it'
    """
    gemma = _GEMMA_3.fullmatch(Path(model).name)
    if not gemma:
        return None
    size, tuning = gemma.groups(default="-pt")
    return f"google/gemma-scope-2-{size}{tuning}".lower()


def find_saes(source: str, *, blocks: int, width: int) -> list[SaeFile]:
    """Return up to four of a source's SAEs: those nearest to the depths that the paper uses.

    Args:
        source: A folder, or a Hugging Face id that may end in a subfolder.
        blocks: The model's number of blocks.
        width: The size of its hidden state.
    """
    files, fetch = _listing(source)
    weights = [file for file in files if file.name in (_GEMMA_SCOPE, _SAELENS)]
    if not weights:
        raise InputError(f"SAE {source} holds neither {_GEMMA_SCOPE} nor {_SAELENS}.")
    # Where there is a choice, take the paper's place in the block and its size.
    weights = [file for file in weights if "resid_post" in file.parts] or weights
    weights = [file for file in weights if file.parent.name.endswith(_PAPERS_SIZE)] or weights
    by_layer: dict[int, SaeFile] = {}
    refusals = []
    for file in sorted(weights):
        try:
            sae = _gemma_scope(source, file) if file.name == _GEMMA_SCOPE else _saelens(file, fetch)
            by_layer.setdefault(sae.layer, sae)
        except InputError as refusal:
            refusals.append(refusal)
    if not by_layer:
        raise refusals[0]
    chosen = set(by_layer)
    if len(chosen) > len(_PAPER_LAYERS):
        wanted = scaled_layers(_PAPER_LAYERS, blocks)
        chosen = {min(by_layer, key=lambda layer: abs(layer - depth)) for depth in wanted}
    saes = [by_layer[layer] for layer in sorted(chosen)]
    # Only the chosen ones are downloaded.
    saes = [replace(sae, weights=fetch(PurePosixPath(sae.weights.as_posix()))) for sae in saes]
    for sae in saes:
        _require_fit(sae, blocks, width)
    return saes


def _listing(source: str) -> tuple[list[PurePosixPath], Callable[[PurePosixPath], Path]]:
    """Return every file of a source, and a function that gives one file's local path."""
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
    """Describe an SAE from its path, such as resid_post/layer_12_width_16k_l0_medium/...."""
    place, folder = file.parent.parent.name, file.parent.name
    layer = re.match(r"layer_(\d+)_", folder)
    name = f"{place}/{folder}"
    if not layer or not place.startswith("resid_post"):
        raise InputError(
            f"SAE {name} is not at a block's output. Use one in a folder such as "
            f"resid_post/layer_12_{_PAPERS_SIZE}."
        )
    release = re.search(r"gemma-scope-2-(\w+(?:-it)?)", f"{source} {file}")
    identifier = None
    if release and place == "resid_post" and folder.endswith(_PAPERS_SIZE):
        identifier = f"gemma-3-{release[1]}/{layer[1]}-gemmascope-2-res-16k"
    return SaeFile(name, int(layer[1]), Path(file), link=_neuronpedia_link(identifier))


def _saelens(file: PurePosixPath, fetch: Callable[[PurePosixPath], Path]) -> SaeFile:
    """Describe an SAE from the cfg.json beside it, or refuse a kind that cannot be read."""
    name = file.parent.name
    try:
        settings: dict[str, Any] = json.loads(fetch(file.with_name("cfg.json")).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"SAE {name} has no readable cfg.json: {first_line(error)}.") from error
    settings |= settings.get("metadata") or {}  # where SAELens 6 keeps the hook point
    hook = settings.get("hook_name") or settings.get("hook_point")
    hook_point = _BLOCK_OUTPUT.fullmatch(str(hook))
    if not hook_point:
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
    layer = int(hook_point["block"] or hook_point["module"])
    if hook_point["side"] == "pre":  # a block's input is the output of the block before
        layer -= 1
    is_top_k = "topk" in (kind, activation)
    return SaeFile(
        name,
        layer,
        Path(file),
        k=(settings.get("k") or options.get("k")) if is_top_k else None,
        subtracts_decoder_bias=settings.get("apply_b_dec_to_input", True),
        scales_by_decoder_norm=settings.get("rescale_acts_by_decoder_norm", False),
        link=_neuronpedia_link(settings.get("neuronpedia_id")),
    )


def _neuronpedia_link(identifier: str | None) -> str:
    known = identifier and re.fullmatch(r"[\w.-]+/[\w.-]+", identifier)
    return f"https://www.neuronpedia.org/{identifier}/" if known else ""


def _require_fit(sae: SaeFile, blocks: int, width: int) -> None:
    """Refuse an SAE whose tensors, width or layer do not suit the model."""
    try:
        with safe_open(sae.weights, "numpy") as file:
            names = file.keys()
            shapes = {name.lower(): file.get_slice(name).get_shape() for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(f"SAE {sae.name} could not be read: {first_line(error)}.") from error
    if mismatched := (shapes.keys() - {"threshold"}) ^ _REQUIRED_TENSORS:
        raise InputError(
            f"SAE {sae.name} is not in a known layout: see its tensor {min(mismatched)}."
        )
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
