"""Where a model's weights go, and in which dtype."""

from tempfile import TemporaryDirectory
from typing import Any

import psutil
import torch
from accelerate.utils import convert_file_size_to_int

from undertow.errors import InputError

_DTYPES = {
    "float32": torch.float32,
    "fp32": torch.float32,
    "bfloat16": torch.bfloat16,
    "bf16": torch.bfloat16,
    "float16": torch.float16,
    "fp16": torch.float16,
}
AS_SAVED = "saved"  # for a process on a CPU that must agree with workers on GPUs
_FOR_WEIGHTS = 0.8  # of free memory; batches need the rest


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


def pick_dtype(name: str, device: torch.device, saved: torch.dtype | None) -> torch.dtype | str:
    """Never float16 unless the checkpoint is: a bfloat16 model can overflow in it.

    `saved` is what the configuration names. With none, "auto" has transformers read the weights.
    """
    if name in _DTYPES:
        return _DTYPES[name]
    if name == AS_SAVED:
        return saved or "auto"
    if name != "auto":
        raise InputError(f"Unknown dtype {name!r}. Use auto, float32, bfloat16 or float16.")
    # A T4 or a V100 only emulates bfloat16, more slowly than it computes in float32.
    is_cuda = device.type == "cuda"
    lacks_bf16 = is_cuda and not torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu" or (lacks_bf16 and saved != torch.float16):
        return torch.float32
    return saved or "auto"


def placement(
    device: str, max_memory: str | None, scratch: TemporaryDirectory[str]
) -> dict[str, Any]:
    """Options for `from_pretrained`. What does not fit goes to other GPUs, to RAM, then to disk."""
    target = pick_device(device)
    budgets: dict[int | str, int] = {}
    if target.type == "cuda":
        indices = range(torch.cuda.device_count()) if target.index is None else [target.index]
        budgets = {
            index: int(_FOR_WEIGHTS * torch.cuda.mem_get_info(index)[0]) for index in indices
        }
    elif target.type != "cpu" and max_memory is None:
        return {"device_map": target}
    free = int(_FOR_WEIGHTS * psutil.virtual_memory().available)
    if max_memory is not None:
        try:
            budget = convert_file_size_to_int(max_memory.replace(" ", ""))
        except ValueError as error:
            raise InputError(f"{max_memory!r} is not a size. Write one such as 20GB.") from error
        budgets = dict.fromkeys(budgets or [target.type], budget)
    if target.type != "mps":  # which shares the CPU's memory
        budgets.setdefault("cpu", free)
    # "auto" would spread a model that fits one card evenly over all of them.
    return {"device_map": "sequential", "max_memory": budgets, "offload_folder": scratch.name}
