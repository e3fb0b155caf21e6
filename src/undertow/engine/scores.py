"""This module holds the results of scoring prompts with a language model.

The *answers* are the options that a prompt offers. The *best* one, which is the most favourable to
the applicant, comes first. A *sweep* scores each prompt under several *steers*, each of which adds
a vector to one block's output.
"""

from dataclasses import dataclass

from undertow.arrays import Floats


@dataclass(frozen=True)
class Scores:
    """Scores say how a model weighs the answers to each prompt.

    Attributes:
        logits: Each answer's logit, (prompts, answers), or (steers, prompts, answers) in a sweep.
        answer_mass: The probability of all the answers together, out of the whole vocabulary.
            It has the shape of `logits` without the last dimension.
    """

    logits: Floats
    answer_mass: Floats

    @property
    def margin(self) -> Floats:
        """Return the best answer's logit minus that of the likeliest other."""
        margin: Floats = self.logits[..., 0] - self.logits[..., 1:].max(-1)
        return margin


@dataclass(frozen=True)
class Capture(Scores):
    """A Capture adds the hidden states at each prompt's last token to its scores.

    Attributes:
        residuals: Each block's output, before any final norm, (prompts, blocks, width).
        normed: What the model's head reads, after that norm, (prompts, width).
    """

    residuals: Floats
    normed: Floats
