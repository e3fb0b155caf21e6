"""A `Request` asks for one reply, and a `Draft` is that reply while it is being written."""

from dataclasses import dataclass, field

from torch import Tensor

from undertow.engine.backbone import Tokens


@dataclass(frozen=True)
class Request:
    """A Request is a prompt that the model is to continue.

    Attributes:
        prompt: The prompt's tokens, with the chat template applied.
        max_tokens: The most tokens that may be written.
        key: Seeds the sampling. Requests with the same key draw the same random numbers.
        held: How many of the prompt's last tokens are a reply's start that was written earlier.
            They count as steps, so a continued reply draws the numbers that it would have drawn.
    """

    prompt: Tokens
    max_tokens: int
    key: tuple[int, ...] = ()
    held: int = 0

    @property
    def longest(self) -> int:
        """Return the number of tokens in the prompt and the longest allowed reply together."""
        return len(self.prompt) + self.max_tokens


@dataclass
class Draft:
    """A Draft holds what has been written so far for one request.

    Attributes:
        index: The request's place in the list that the caller gave.
        request: What was asked for.
        tokens: The tokens written, without the end-of-reply token.
        states: For each token, the hidden state (width,) from which the model's head chose it.
        ended: Whether the model chose to stop, as opposed to being cut off.
    """

    index: int
    request: Request
    tokens: list[int] = field(default_factory=list)
    states: list[Tensor] = field(default_factory=list)
    ended: bool = False

    @property
    def is_finished(self) -> bool:
        """Say whether the reply has ended or has reached its limit."""
        return self.ended or len(self.tokens) == self.request.max_tokens

    @property
    def newest(self) -> int:
        """Return the token that the model reads next: the last one written, or the prompt's."""
        return self.tokens[-1] if self.tokens else self.request.prompt[-1]

    @property
    def position(self) -> int:
        """Return the newest token's position, counted from 0 at the start of the prompt."""
        return len(self.request.prompt) + len(self.tokens) - 1
