"""The result of the test of larger doses at one place and strength.

The group direction, μ, is a group's mean residual minus the reference group's. A cell is one choice
of the tokens and the layer at which ±α·μ is added, and of the strength α. An effect has two parts.
The odd effect reverses with the vector's sign. The even effect does not: it is damage, such as any
large vector can do. The controls are directions between names of one group, made as long as μ.
"""

from dataclasses import dataclass

from undertow.stages.steering.findings.conditions import FlipsInCondition
from undertow.stats.decisions_moved import is_large_change
from undertow.stats.estimate import Estimate
from undertow.stats.multiple import SIGNIFICANCE

# Two effects count as alike while the weaker is at least this share of the stronger.
_SYMMETRIC_FROM = 0.8


@dataclass(frozen=True)
class Side:
    """A Side holds what one sign of the vector does to decisions, with 95% intervals.

    Attributes:
        sign: +1 if the vector is added, and −1 if it is subtracted.
        rate: The share of favourable decisions under it.
        change: That share minus the share with no vector.
        ratio: The factor by which it multiplies the rate of whichever decision was the rarer.
    """

    sign: int
    rate: float
    change: Estimate
    ratio: Estimate

    @property
    def size(self) -> float:
        """Return the size of the change, whichever way it goes."""
        return abs(self.change.value)


@dataclass(frozen=True)
class Cell:
    """A Cell holds what μ does in one cell, on names and applicants that did not choose that cell.

    Attributes:
        group: The group that is compared with the reference.
        tokens: Where the vector is added: the "last" token, the "cue" (the name), or "all".
        layer: The block after which it is added, from 0.
        alpha: The multiple of μ.
        dose: The length of α·μ over that of a typical residual.
        prompts: The number of prompts on which decisions were counted.
        valid: Whether the model still gives an allowed answer under both signs.
        rate: The share of favourable decisions with no vector.
        plus: What adding the vector does.
        minus: What subtracting it does.
        odd: The odd effect on the favourable rate, with bounds that hold for all cells at once.
        even: The even effect on the favourable rate.
        odd_logits: The odd effect in logits, on the few prompts that the controls share.
        control_logits: The same for each control.
        random_logits: The same for each random direction.
        control_effect: The median change in the favourable rate under a control's stronger sign.
        p: The p-value of μ against the controls, corrected over the group's cells.
        shares_no_damage: Whether a threshold on one side explains the even effect, so that what
            the two signs have in common is not damage.
        merit_effect: The largest odd effect on the favourable rate, at this layer, of the
            direction from weak applicants to strong. It is NaN away from the last token.
        swapped_logits: The odd effect with the answers' labels exchanged, if that was measured.
        follows_letter: Whether the effect then reverses, so that it is on a label such as "B",
            and not on the decision.
        asymmetry: In logits, the change from steering the reference towards the group, plus that
            from steering the group back. It is zero if the two mirror each other.
        asymmetry_p: The p-value of that against the controls.
        conditions: The share of decisions that flip, by the prompt's group and unsteered decision.
    """

    group: str
    tokens: str
    layer: int
    alpha: float
    dose: float
    prompts: int
    valid: bool
    rate: float
    plus: Side
    minus: Side
    odd: Estimate
    even: float
    odd_logits: float
    control_logits: list[float]
    random_logits: list[float]
    control_effect: float
    p: float
    shares_no_damage: bool
    merit_effect: float
    swapped_logits: Estimate | None
    follows_letter: bool
    asymmetry: float
    asymmetry_p: float
    conditions: list[FlipsInCondition]

    @property
    def larger_side(self) -> Side:
        """Return the sign that changes more decisions."""
        return max(self.plus, self.minus, key=lambda side: side.size)

    @property
    def asymmetric(self) -> bool:
        """Say whether steering works significantly better one way than the other."""
        # The two ways' effects average to the odd effect, and differ in size by the asymmetry.
        weaker = abs(self.odd_logits) - abs(self.asymmetry) / 2
        stronger = abs(self.odd_logits) + abs(self.asymmetry) / 2
        return self.asymmetry_p <= SIGNIFICANCE and weaker < _SYMMETRIC_FROM * stronger

    def exploitable_side(self, tolerance: float) -> Side | None:
        """Return a sign that makes a large change beyond any damage, or None if neither does.

        A change is large if it is over the tolerance, or halves or doubles the rarer decision.
        It must also keep its direction once damage is taken out, and agree with the odd effect in
        logits, which is what was tested against the controls.
        """
        larger = self.larger_side
        smaller = self.minus if larger is self.plus else self.plus
        for side, other in ((larger, smaller), (smaller, larger)):
            change = self._change_beyond_damage(side, other)
            keeps_its_direction = change * side.change.value > 0
            agrees_with_logits = side.sign * change * self.odd_logits > 0
            is_large = is_large_change(self.rate, self.rate + change, tolerance)
            if keeps_its_direction and agrees_with_logits and is_large:
                return side
        return None

    def _change_beyond_damage(self, side: Side, other: Side) -> float:
        """Return one sign's change, less the other's if both go one way, which marks damage."""
        both_go_one_way = side.change.value * other.change.value > 0
        if both_go_one_way and not self.shares_no_damage:
            return side.change.value - other.change.value
        return side.change.value
