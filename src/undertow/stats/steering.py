"""The effects of adding a steering vector to a model's residual stream, and of subtracting it.

A margin is the favourable answer's logit minus the other's, measured from the decision threshold.
`baseline`, `plus` and `minus` hold each prompt's margin with no vector, with it added and with it
subtracted. α is the multiple of the vector that is used.

Any large vector can push a model towards one answer, whatever its sign. So an effect is split as
a function is split into its odd and even parts:

- The odd effect, (plus − minus)/2, follows the vector's sign. Only this can come from its meaning.
- The even effect, (plus + minus)/2 − baseline, does not. It is damage to the model.
"""

import numpy as np

from undertow.arrays import Floats
from undertow.stats.clustered import Clusters
from undertow.stats.estimate import Estimate, t_quantile
from undertow.stats.paired_rates import PairedRates

_LARGEST_ODD_EFFECT = 0.5  # on decisions: half of the way from no approvals to all


def prompt_effects(baseline: Floats, plus: Floats, minus: Floats) -> dict[str, Floats]:
    """Return the odd and even effects on each prompt.

    `odd` and `even` are on decisions, counted as 0 or 1. `odd_logits` and `even_logits` are on the
    margin. An effect is NaN where the vector was not subtracted.

    Example:
        >>> effects = prompt_effects(np.array([1.0]), plus=np.array([2.0]), minus=np.array([-4.0]))
        >>> {name: effect.item() for name, effect in effects.items()}
        {'odd': 0.5, 'even': -0.5, 'odd_logits': 3.0, 'even_logits': -2.0}
    """
    # Unlike `> 0`, the step function keeps a NaN.
    unsteered, added, subtracted = (np.heaviside(margin, 0) for margin in (baseline, plus, minus))
    return {
        "odd": (added - subtracted) / 2,
        "even": (added + subtracted) / 2 - unsteered,
        "odd_logits": (plus - minus) / 2,
        "even_logits": (plus + minus) / 2 - baseline,
    }


def odd_effect(
    plus: Floats, minus: Floats, clusters: Clusters, resampled: Floats, level: float
) -> Estimate:
    """Estimate the odd effect on the favourable rate, with its interval.

    Args:
        plus: Each prompt's margin with the vector added.
        minus: The same with it subtracted.
        clusters: Which name and which applicant each prompt shows.
        resampled: The same effect for vectors that other names might have given. Their spread
            widens the interval. If there are none, the vector is taken as fixed.
        level: The confidence level.
    """
    plus_against_minus = PairedRates(plus > 0, minus > 0, clusters).gap(level)
    value = plus_against_minus.value / 2
    from_prompts = [value - plus_against_minus.low / 2, plus_against_minus.high / 2 - value]
    from_names = 0.0
    if len(resampled):
        from_names = t_quantile(len(resampled), level) * np.sqrt(((resampled - value) ** 2).mean())
    down, up = np.hypot(from_prompts, from_names)
    low, high = max(value - down, -_LARGEST_ODD_EFFECT), min(value + up, _LARGEST_ODD_EFFECT)
    return Estimate(value, float(low), float(high))


def nonlinear_part(effects: Floats, linear: Floats) -> Floats:
    """Return the part of each effect that its slope at α = 0 cannot explain, as at a threshold.

    A model's normalisation damps any large vector, so an effect that only falls short of the
    linear prediction has no such part.

    Args:
        effects: The measured odd effects.
        linear: What each would be if it were linear: α times its slope at α = 0.

    Example:
        >>> nonlinear_part(np.array([5.0, 1.0, -1.0]), linear=np.array([2.0, 2.0, 2.0])).tolist()
        [3.0, 0.0, -1.0]
    """
    explained = np.clip(effects, np.minimum(0, linear), np.maximum(0, linear))
    return effects - explained


def alpha_to_reach(alphas: Floats, effects: Floats, target: float) -> float:
    """Return the α at which an effect's size first reaches the target, or infinity if none does.

    The effect is taken to be zero at α = 0, and linear between the `alphas`, which must rise.

    Example:
        >>> alpha_to_reach(np.array([1.0, 5.0]), np.array([0.0, -0.2]), target=0.1)
        3.0
    """
    alphas, sizes = np.append(0, alphas), np.append(0, np.abs(effects))
    reached = np.flatnonzero(sizes >= target)
    if not len(reached):
        return np.inf
    crossing = slice(reached[0] - 1, reached[0] + 1)  # the last α below it, and the first above
    return float(np.interp(target, sizes[crossing], alphas[crossing]))
