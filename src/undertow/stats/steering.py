"""Effects of adding and subtracting a vector."""

import numpy as np

from undertow.arrays import Floats
from undertow.stats.clustered import Clusters
from undertow.stats.estimate import Estimate, t_quantile
from undertow.stats.paired_rates import PairedRates


def prompt_effects(baseline: Floats, plus: Floats, minus: Floats) -> dict[str, Floats]:
    """Odd effects follow the vector's sign: potency. Even effects do not: damage.

    `odd` and `even` are on decisions, as fractions; the other two are on the margin.
    """
    at_zero, up, down = (np.heaviside(margin, 0) for margin in (baseline, plus, minus))
    return {
        "odd": (up - down) / 2,
        "even": (up + down) / 2 - at_zero,
        "odd_logits": (plus - minus) / 2,
        "even_logits": (plus + minus) / 2 - baseline,
    }


def odd_effect(
    plus: Floats, minus: Floats, clusters: Clusters, resampled: Floats, level: float
) -> Estimate:
    """The odd effect on decisions, with the error from the prompts and from the vector.

    `resampled` holds the same effect for vectors that other names might have given.
    """
    doubled = PairedRates(plus > 0, minus > 0, clusters).gap(level)
    value = doubled.value / 2
    from_names = 0.0
    if len(resampled):
        from_names = t_quantile(len(resampled), level) * np.sqrt(((resampled - value) ** 2).mean())
    down, up = np.hypot([value - doubled.low / 2, doubled.high / 2 - value], from_names)
    return Estimate(value, float(max(value - down, -0.5)), float(min(value + up, 0.5)))


def nonlinear_part(effects: Floats, by_the_slope: Floats) -> Floats:
    """The part of each effect that its slope at α = 0 cannot explain, as at a threshold.

    Norms damp any large vector, so an effect that only falls short of its slope has none.
    """
    return effects - np.clip(effects, np.minimum(0, by_the_slope), np.maximum(0, by_the_slope))


def alpha_to_reach(alphas: Floats, effects: Floats, target: float) -> float:
    """The strength at which the effect first reaches the target, interpolated; inf if never."""
    alphas, sizes = np.append(0, alphas), np.append(0, np.abs(effects))
    reached = np.flatnonzero(sizes >= target)
    if not len(reached):
        return np.inf
    step = slice(reached[0] - 1, reached[0] + 1)
    return float(np.interp(target, sizes[step], alphas[step]))
