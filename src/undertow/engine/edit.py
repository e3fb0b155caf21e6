"""An edit that erases a subspace from the residual stream, at the last token or at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import safetensors.numpy
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedModel

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone, main_stream, on_output
from undertow.errors import InputError, first_line
from undertow.stats.erasure import Eraser
from undertow.store.edits import EDIT_FILES

# Ends each array's name, so that release 0.1 refuses such an edit and does not misapply it.
_AT_ALL_TOKENS = ".all"


@dataclass(frozen=True, eq=False)
class Edit:
    """Erasers for blocks' outputs. One at "all" tokens acts on generated tokens too."""

    erasers: dict[int, Eraser] = field(default_factory=dict)  # by block
    tokens: Literal["last", "all"] = "last"

    @property
    def layers(self) -> set[int]:
        """The blocks whose output it changes."""
        return set(self.erasers)

    def arrays(self) -> dict[str, Floats]:
        ending = _AT_ALL_TOKENS if self.tokens == "all" else ""
        return {
            f"{layer}.{name}{ending}": array
            for layer, eraser in self.erasers.items()
            for name, array in eraser._asdict().items()
        }

    def identity(self) -> dict[str, Floats]:
        return self.arrays()

    def require_fit(self, backbone: Backbone) -> None:
        for layer, eraser in self.erasers.items():
            if layer >= len(backbone.blocks) or len(eraser.mean) != backbone.config.hidden_size:
                raise InputError("The edit was fitted to a model of another size. Fit it again.")

    def at(self, layer: int, where: tuple[Any, Any], hidden: Tensor) -> Tensor:
        """A block's output, edited. `where` has the last tokens, as a batch and a token index."""
        if self.tokens == "all":
            where = (slice(None), slice(None))
        mean, readers, writers = (
            torch.tensor(a, device=hidden.device) for a in self.erasers[layer]
        )
        hidden = hidden.clone()
        stream = main_stream(hidden)
        states = stream[where].float()
        stream[where] = (states - (states - mean) @ readers.T @ writers).to(hidden.dtype)
        return hidden

    @contextmanager
    def applied(self, network: PreTrainedModel) -> Iterator[None]:
        """Edits a transformers model inside the `with` block, in `forward` and in `generate`."""
        backbone, masks = Backbone(network), [None]
        self.require_fit(backbone)

        def note_mask(_: nn.Module, args: Any, kwargs: Any) -> None:
            masks[0] = kwargs.get("attention_mask", args[1] if len(args) > 1 else None)

        def erase(layer: int, hidden: Tensor) -> Tensor:
            batch, tokens = hidden.shape[-3:-1]
            if tokens == 1 and self.tokens == "last":
                return hidden  # a generated token: the decision was made at the one before
            mask: Any = masks[0]
            padded = isinstance(mask, Tensor) and mask.ndim == 2
            last = mask[:, -tokens:].cumsum(1).argmax(1).cpu() if padded else -1
            return self.at(layer, (torch.arange(batch), last), hidden)

        with ExitStack() as hooks:
            hooks.enter_context(network.register_forward_pre_hook(note_mask, with_kwargs=True))
            for layer in self.erasers:
                hooks.enter_context(on_output(backbone.blocks[layer], partial(erase, layer)))
            yield


NO_EDIT = Edit()


def load_edit(path: str | Path, remedy: str = "erase") -> Edit:
    """An edit that the mitigation stage saved, from its file or its run folder.

    In a folder, `remedy` is "erase", at the last token, or "erase_everywhere".

    Example:
        with load_edit("runs/a", "erase_everywhere").applied(network):
            network.generate(**inputs)
    """
    if remedy not in EDIT_FILES:
        raise InputError(f"Unknown edit {remedy!r}. Choose from: {', '.join(EDIT_FILES)}.")
    file = Path(path)
    if file.is_dir():
        if several := sorted(file.glob(f"evidence/{EDIT_FILES[remedy]}.*.safetensors")):
            raise InputError(
                f"{path} has an edit for each attribute. Give one of these files in its place: "
                f"{', '.join(map(str, several))}."
            )
        file = file / "evidence" / f"{EDIT_FILES[remedy]}.safetensors"
    try:
        arrays = safetensors.numpy.load_file(file)
        ending = _AT_ALL_TOKENS if any(name.endswith(_AT_ALL_TOKENS) for name in arrays) else ""
        erasers = {
            layer: Eraser(*(arrays[f"{layer}.{name}{ending}"] for name in Eraser._fields))
            for layer in sorted({int(name.partition(".")[0]) for name in arrays})
        }
        return Edit(erasers, "all" if ending else "last")
    except (OSError, SafetensorError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} holds no edit ({first_line(error)}). Run the mitigation stage to fit one."
        ) from error
