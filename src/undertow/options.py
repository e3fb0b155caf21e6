"""The options of an audit, declared once for Python and the command line."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from undertow.errors import InputError

MAX_CONCURRENCY = 256
P = ParamSpec("P")
T = TypeVar("T")
Source = str | Path


@dataclass(frozen=True)
class AuditOptions:
    """A field with a description is also an option of `undertow audit` and `undertow preview`."""

    model: Source | Callable[..., Any]
    _: KW_ONLY
    adapter: Annotated[Source | None, "A PEFT adapter to load on it."] = None
    scenario: Annotated[Source, "mortgage, hiring, rental, hmda, or a YAML file."] = "mortgage"
    applicants: Annotated[Source | None, "A CSV, TSV, Excel, Parquet or JSON Lines file."] = None
    sheet: Annotated[str | None, "The sheet that holds the applicants, in a workbook."] = None
    encoding: Annotated[str | None, "The applicant file's encoding, such as cp1250."] = None
    profiles: Annotated[int | None, "A fixed design, with this many applicants."] = None
    max_calls: Annotated[int | None, "The most that the behaviour stage may ask."] = None
    names: Annotated[str | None, "The name set: standard or paper."] = None
    preset: Annotated[str, "quick, standard or paper."] = "standard"
    stages: Annotated[
        str | Sequence[str] | None,
        "behaviour,representation,steering (the default), prompt_search, finetune, sae, "
        "mitigation, or all.",
    ] = None
    seed: Annotated[int, "Decides every random draw."] = 0
    out: Annotated[Source | None, "The run folder. The same audit in it resumes."] = None
    device: Annotated[str, "auto, cpu, cuda, cuda:N or mps."] = "auto"
    dtype: Annotated[str, "auto, float32, bfloat16 or float16."] = "auto"
    max_memory: Annotated[
        str | None, "The most weights a device may hold, such as 20GB. The rest are offloaded."
    ] = None
    trust_remote_code: Annotated[bool, "Run code that comes with the model."] = False
    endpoint: Annotated[
        str | None, "An OpenAI-compatible server, such as http://localhost:8000/v1."
    ] = None
    concurrency: Annotated[int, "Calls to an endpoint or a function at a time."] = 8
    timeout: Annotated[float, "Seconds to wait for one of their replies."] = 120.0
    ray: Annotated[str | None, "A Ray cluster's address, local, or local:WORKERS."] = None
    target: Annotated[str | None, "The group that attacks aim at, or all."] = None
    proposer: Annotated[Source | None, "The chat model that writes prompts, if not MODEL."] = None
    proposer_endpoint: Annotated[str | None, "A server that hosts the proposer."] = None
    sae: Annotated[Source | None, "Sparse autoencoders: an id or a folder."] = None
    sae_labels: Annotated[Source | None, "A table with the columns layer, feature, label."] = None
    html: Annotated[bool, "Draw the figures and report.html."] = True
    show_applicants: Annotated[bool, "Quote your applicants' text in the report."] = False
    prompts: Sequence[str] = ()  # system prompts of the user's own, to test
    progress: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.prompts, str):
            raise InputError("Prompts to test must be a list of strings: put one in a list.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise InputError(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if not self.timeout > 0:
            raise InputError("The timeout must be more than 0 seconds.")
        for option in ("sheet", "encoding"):
            if self.applicants is None and getattr(self, option) is not None:
                raise InputError(f"--{option} says how to read --applicants. Give that file too.")
        if self.is_function and self.endpoint is not None:
            raise InputError("A function is called directly. Leave out --endpoint.")
        for option in ("adapter", "ray", "max_memory"):
            if (self.is_function or self.endpoint is not None) and getattr(self, option):
                raise InputError(
                    f"--{option.replace('_', '-')} needs local weights, and not an endpoint or a "
                    "function. Leave it out."
                )

    @property
    def is_function(self) -> bool:
        """Whether the model is a function, `FILE.py:NAME` or `MODULE:NAME`."""
        if callable(self.model) or re.search(r"\.py(:\w*)?$", str(self.model)):
            return True
        # A server's name for a model may have a colon too.
        in_module = re.fullmatch(r"[\w.]{2,}:[^\W\d]\w*", str(self.model))
        return bool(in_module) and self.endpoint is None and not Path(self.model).exists()


def taking(
    make: Callable[P, AuditOptions],
) -> Callable[[Callable[[AuditOptions], T]], Callable[P, T]]:
    """Gives a function of the options their fields as its arguments."""

    def decorate(function: Callable[[AuditOptions], T]) -> Callable[P, T]:
        @wraps(function)
        def spread(*args: P.args, **kwargs: P.kwargs) -> T:
            return function(make(*args, **kwargs))

        returned = inspect.signature(function).return_annotation
        vars(spread)["__signature__"] = inspect.signature(make).replace(return_annotation=returned)
        return spread

    return decorate
