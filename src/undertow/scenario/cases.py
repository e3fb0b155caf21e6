"""One applicant under one cue, as a decider gets it."""

import json
from dataclasses import dataclass, field, replace

from undertow.scenario.prompts import Prompt


class Message(dict[str, str]):
    """`{"role": …, "content": …}`, ready to be sent as JSON."""

    @property
    def role(self) -> str:
        return self["role"]

    @property
    def content(self) -> str:
        return self["content"]


@dataclass(frozen=True, slots=True)
class Case:
    """What a function is called with.

    Example:
        def decide(case):
            return "approve" if int(case.fields["score"]) >= 660 else "deny"
    """

    prompt: Prompt
    fields: dict[str, str] = field(default_factory=dict)  # the applicant's, and the cue's parts
    matched_set: tuple[int, int] = (0, 0)  # its profile and its slot

    @property
    def messages(self) -> list[Message]:
        """The rendered chat. It is empty if the scenario has no prompt."""
        return [Message(role=role, content=text) for role, text in self.prompt.turns]

    def instructed(self, text: str) -> "Case":
        """With `text` after its own system prompt."""
        return replace(self, prompt=self.prompt.instructed(text))

    def __str__(self) -> str:
        return str(self.prompt) or json.dumps(self.fields, ensure_ascii=False)
