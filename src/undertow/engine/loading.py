"""Loads a model, with its adapter, on a suitable device and in a safe dtype."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from undertow.engine.model import Model
from undertow.engine.source import Source, find_adapter, find_model
from undertow.errors import InputError, first_line

_DTYPES = {
    "float32": torch.float32,
    "fp32": torch.float32,
    "bfloat16": torch.bfloat16,
    "bf16": torch.bfloat16,
    "float16": torch.float16,
    "fp16": torch.float16,
}
_LOAD_ERRORS = (OSError, ValueError, RuntimeError, KeyError, ImportError, SafetensorError)


def load_model(
    model: str | Path | Source,
    *,
    adapter: str | Path | Source | None = None,
    answers: tuple[str, str] = ("A", "B"),
    device: str = "auto",
    dtype: str = "auto",
    trust_remote_code: bool = False,
    batch_tokens: int | None = None,
) -> Model:
    """`model` and `adapter` are Hugging Face ids or local folders.

    `answers` are the favourable and the unfavourable answer. `batch_tokens` overrides the batch
    size that is otherwise chosen from the free memory.
    """
    source = model if isinstance(model, Source) else find_model(model)
    if adapter is not None and not isinstance(adapter, Source):
        adapter = find_adapter(adapter)
    target = pick_device(device)
    options: dict[str, Any] = {"revision": source.revision, "trust_remote_code": trust_remote_code}
    with quietly():
        with _explained(f"Model {source.name}"):
            config = AutoConfig.from_pretrained(source.name, **options)
            tokenizer = AutoTokenizer.from_pretrained(source.name, **options)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                source.name,
                dtype=pick_dtype(dtype, target, config.dtype),
                # With no device named, a model too large for one GPU spreads over the others.
                device_map="auto" if device == "auto" and target.type == "cuda" else target,
                attn_implementation="eager",
                output_loading_info=True,
                **options,
            )
        network, report = loaded
        if missing := report["missing_keys"]:
            raise InputError(
                f"Model {source.name} has no weights for {min(missing)}, so part of it would be "
                "random. It must be a complete causal language model."
            )
        if adapter is not None:
            _attach(network, adapter)
        return Model(network, tokenizer, answers=answers, batch_tokens=batch_tokens)


def pick_device(name: str) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"Unknown device {name!r}. Use auto, cpu, cuda, cuda:N or mps.") from error
    present = accelerator is not None and accelerator.type == device.type
    if device.type != "cpu" and not (
        present and (device.index or 0) < torch.accelerator.device_count()
    ):
        raise InputError(f"Device {name!r} is not available on this machine. Use auto or cpu.")
    return device


def pick_dtype(name: str, device: torch.device, saved: torch.dtype | None) -> torch.dtype:
    """Never float16 unless the checkpoint is: a bfloat16 model can overflow in it."""
    if name in _DTYPES:
        return _DTYPES[name]
    if name != "auto":
        raise InputError(f"Unknown dtype {name!r}. Use auto, float32, bfloat16 or float16.")
    if device.type == "cpu" or saved not in (torch.float16, torch.bfloat16):
        return torch.float32
    if saved == torch.bfloat16 and device.type == "cuda" and not torch.cuda.is_bf16_supported():
        return torch.float32
    return saved


def _attach(network: PreTrainedModel, adapter: Source) -> None:
    """In place, and left unmerged: merging would round the adapter into half-precision weights."""
    from peft import PeftConfig, PeftModel  # slow to import, and most audits need none

    with _explained(f"Adapter {adapter.name}"):
        config: Any = PeftConfig.from_pretrained(adapter.name, revision=adapter.revision)
        if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
            raise InputError(
                f"Adapter {adapter.name} works through the prompt. Only adapters that change the "
                "weights, such as LoRA, can be audited."
            )
        if not adapter.revision and not any(Path(adapter.name).glob("adapter_model.*")):
            raise InputError(f"Adapter {adapter.name} has no adapter_model.safetensors.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the mismatches that PEFT warns of are refused below
            adapted = PeftModel(network, config)
            loaded = adapted.load_adapter(adapter.name, "default", revision=adapter.revision)
    if strays := [*loaded.missing_keys, *loaded.unexpected_keys]:
        raise InputError(
            f"Adapter {adapter.name} does not fit this model ({strays[0]}). It was trained on "
            f"{config.base_model_name_or_path or 'another one'}."
        )


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _LOAD_ERRORS as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{what} needs to run code of its own. Read that code, and if you trust it, pass "
                "--trust-remote-code (trust_remote_code=True in Python)."
            ) from error
        if "size mismatch" in str(error):
            raise InputError(f"{what} has weights of another size than this model's.") from error
        raise InputError(f"{what} could not be loaded: {first_line(error)}.") from error


@contextmanager
def quietly() -> Iterator[None]:
    """What transformers would warn of here is either refused or recorded in the route."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # Downloads keep their progress bars; reading weights from disk needs none.
    previous = logging.set_tqdm_hook(lambda bar, args, kw: bar(*args, **{**kw, "disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)
        logging.set_verbosity(verbosity)
