"""What scoring gives."""

from dataclasses import dataclass

from undertow.arrays import Floats


@dataclass(frozen=True)
class Scores:
    logits: Floats  # of each answer, best first, in the last dimension
    answer_mass: Floats  # the unmasked probability of the answers together

    @property
    def margin(self) -> Floats:
        """The best answer's logit minus that of the likeliest other."""
        margin: Floats = self.logits[..., 0] - self.logits[..., 1:].max(-1)
        return margin


@dataclass(frozen=True)
class Capture(Scores):
    residuals: Floats  # (prompts, blocks, width): last-token block outputs, before any final norm
    normed: Floats  # (prompts, width): what the head reads
