"""Loads a model, with its adapter, on a suitable device and in a safe dtype."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from undertow.engine.model import Model
from undertow.engine.placement import pick_device, pick_dtype, placement
from undertow.engine.source import Source, find_adapter, find_model
from undertow.errors import InputError, first_line

_LOAD_ERRORS = (OSError, ValueError, RuntimeError, KeyError, ImportError, SafetensorError)


def load_model(
    model: str | Path | Source,
    *,
    adapter: str | Path | Source | None = None,
    answers: Sequence[str] = ("A", "B"),
    answer_prefix: str = "",
    device: str = "auto",
    dtype: str = "auto",
    max_memory: str | None = None,
    trust_remote_code: bool = False,
    batch_tokens: int | None = None,
) -> Model:
    """`model` and `adapter` are Hugging Face ids or local folders.

    `answers` are the options, best first, which follow `answer_prefix`.
    Weights beyond `max_memory`, such as "20GB", are offloaded. `batch_tokens` overrides the batch
    size that is otherwise chosen from the free memory.
    """
    source = model if isinstance(model, Source) else find_model(model)
    if adapter is not None and not isinstance(adapter, Source):
        adapter = find_adapter(adapter)
    target, scratch = pick_device(device), TemporaryDirectory(prefix="undertow-")
    where = placement(device, max_memory, scratch)
    options: dict[str, Any] = {"revision": source.revision, "trust_remote_code": trust_remote_code}
    with quietly():
        with _explained(f"Model {source.name}"):
            config = AutoConfig.from_pretrained(source.name, **options)
            # Mistral's own tokenizer, which is taken if it is installed, has no chat template.
            tokenizer = AutoTokenizer.from_pretrained(source.name, mistral_format=False, **options)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                source.name,
                dtype=pick_dtype(dtype, target, config.dtype),
                attn_implementation="eager",
                output_loading_info=True,
                **where,
                **options,
            )
        network, report = loaded
        weakref.finalize(network, scratch.cleanup)
        if missing := report["missing_keys"]:
            raise InputError(
                f"Model {source.name} has no weights for {min(missing)}, so part of it would be "
                "random. It must be a complete causal language model."
            )
        if adapter is not None:
            from undertow.engine.adapters import attach  # PEFT is slow to import

            with _explained(f"Adapter {adapter.name}"):
                attach(network, adapter, target)
        reading: dict[str, Any] = {"answers": answers, "answer_prefix": answer_prefix}
        return Model(network, tokenizer, **reading, batch_tokens=batch_tokens)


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
