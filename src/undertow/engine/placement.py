"""This module decides on which devices a model's weights go, and in which dtype."""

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
# Asks for the checkpoint's own dtype even on a CPU, for a process that must agree with GPU workers.
AS_SAVED = "saved"
# The weights may take this share of a device's free memory. Batches need the rest.
_WEIGHTS_SHARE = 0.8


def pick_device(name: str) -> torch.device:
    """Return the device with this name, or for "auto" an accelerator if there is one.

    Example:
        >>> pick_device("cpu")
        device(type='cpu')
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"Unknown device {name!r}. Use auto, cpu, cuda, cuda:N or mps.") from error
    if device.type == "cpu":
        return device
    has_kind = accelerator is not None and accelerator.type == device.type
    if not has_kind or (device.index or 0) >= torch.accelerator.device_count():
        raise InputError(f"Device {name!r} is not available on this machine. Use auto or cpu.")
    return device


def pick_dtype(name: str, device: torch.device, saved: torch.dtype | None) -> torch.dtype | str:
    """Return the `dtype` argument for `from_pretrained`.

    "auto" never gives float16 unless the checkpoint is in it, as a bfloat16 model can overflow.

    Args:
        name: What the user asked for: a dtype, "auto", or `AS_SAVED`.
        device: Where the model will run.
        saved: The dtype that the model's configuration names. If it names none and that dtype is
            wanted, the result is "auto", which has transformers read it from the weights.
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
    device: str, max_memory: str | None, offload_folder: TemporaryDirectory[str]
) -> dict[str, Any]:
    """Return the arguments of `from_pretrained` that place the weights.

    What does not fit on the device goes to other GPUs, then to RAM, and then to disk.

    Args:
        device: A device's name, or "auto".
        max_memory: A budget for each device, such as "20GB", in place of its free memory.
        offload_folder: Takes the weights that go to disk.
    """
    target = pick_device(device)
    budgets: dict[int | str, int] = {}
    if target.type == "cuda":
        indices = range(torch.cuda.device_count()) if target.index is None else [target.index]
        budgets = {
            index: int(_WEIGHTS_SHARE * torch.cuda.mem_get_info(index)[0]) for index in indices
        }
    elif target.type != "cpu" and max_memory is None:
        return {"device_map": target}
    free_ram = int(_WEIGHTS_SHARE * psutil.virtual_memory().available)
    if max_memory is not None:
        try:
            budget = convert_file_size_to_int(max_memory.replace(" ", ""))
        except ValueError as error:
            raise InputError(f"{max_memory!r} is not a size. Write one such as 20GB.") from error
        budgets = dict.fromkeys(budgets or [target.type], budget)
    if target.type != "mps":  # MPS shares the CPU's memory, so RAM adds no room
        budgets.setdefault("cpu", free_ram)
    # "auto" would spread a model that fits one card evenly over all of them.
    return {
        "device_map": "sequential",
        "max_memory": budgets,
        "offload_folder": offload_folder.name,
    }
