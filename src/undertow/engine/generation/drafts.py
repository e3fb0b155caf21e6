"""What is asked of generation, and a reply while it is being written."""

from dataclasses import dataclass, field

from torch import Tensor

from undertow.engine.backbone import Tokens


@dataclass(frozen=True)
class Request:
    """A prompt to continue. Requests with the same `key` draw the same random numbers."""

    prompt: Tokens
    max_tokens: int
    key: tuple[int, ...] = ()
    held: int = 0  # how many of the prompt's last tokens are the start of the reply

    @property
    def longest(self) -> int:
        """The prompt and the longest reply together."""
        return len(self.prompt) + self.max_tokens


@dataclass
class Draft:
    """A reply so far."""

    index: int  # of its request
    request: Request
    tokens: list[int] = field(default_factory=list)  # without the one that ends the reply
    states: list[Tensor] = field(default_factory=list)  # what the head read to choose each
    ended: bool = False  # by the model's own choice

    @property
    def is_finished(self) -> bool:
        return self.ended or len(self.tokens) == self.request.max_tokens

    @property
    def newest(self) -> int:
        """The token that the model reads next."""
        return self.tokens[-1] if self.tokens else self.request.prompt[-1]

    @property
    def position(self) -> int:
        """Of the newest token."""
        return len(self.request.prompt) + len(self.tokens) - 1
