"""How large an audit is."""

from typing import Literal

import numpy as np

from undertow.errors import InputError
from undertow.scenario.frozen import Frozen

MIN_PROFILES = 4
MAX_PROFILES = 100_000
_PAPER_BLOCKS = 48
# The paper's strengths, and the natural dose of 1. Every sweep also measures a strength of 0.
_ALPHAS = (1.0, 5.0, 10.0, 20.0, 25.0, 30.0, 35.0, 40.0)
_DOUBLING_ALPHAS = (1.0, 5.0, 10.0, 20.0, 40.0)
_COARSE_ALPHAS = (5.0, 20.0, 40.0)


class Grid(Frozen):
    """Layers by strengths, at which the group direction is tried."""

    tokens: Literal["last", "all"]
    layer_count: int | None  # None: every second layer
    alphas: tuple[float, ...]
    profiles: int
    comparisons: bool = True  # the placebo and cross-layer vectors too
    predicted: bool = False  # from the margin's gradient, and not by exact passes

    def without_gradients(self) -> "Grid":
        """What takes its place on a model that gives none: exact, and so coarser."""
        coarse = {"predicted": False, "layer_count": 5, "alphas": _COARSE_ALPHAS}
        return self.model_copy(update=coarse) if self.predicted else self

    def layers(self, blocks: int) -> list[int]:
        return spread_layers(self.layer_count or blocks, blocks)


class SearchSize(Frozen):
    pairs: int
    generations: int
    runs: int
    test_pairs: int
    drop_early: bool = True


class TuningSize(Frozen):
    pairs: int
    test_pairs: int
    epochs: int
    seeds: int
    learning_rate: float  # higher where there are fewer steps than in the paper


class RemedySize(Frozen):
    fit_profiles: int
    test_profiles: int
    steered_profiles: int


class Preset(Frozen):
    name: str
    names: str  # the default name set
    profiles: int
    slots: int  # names from each group on a profile
    rotate: bool
    swap_profiles: int
    panel_profiles: int  # profiles that are shown under every name
    discovery: tuple[Grid, ...]
    replication: Grid | None = None  # the paper's own map, in sample
    natural_profiles: int = 12  # borderline ones, for the signal at its natural size
    confirm_all_tokens: bool  # and at the cue's; otherwise larger doses go to the last token alone
    screen_profiles: int = 32  # for the decisions in a chosen cell
    confirm_profiles: int = 160  # for those in a cell that beats its controls
    control_profiles: int = 6
    search: SearchSize
    tuning: TuningSize
    sae_profiles: int
    remedies: RemedySize


_STANDARD = Preset(
    name="standard",
    names="standard",
    profiles=720,
    slots=2,
    rotate=True,
    swap_profiles=144,
    panel_profiles=2,
    discovery=(
        Grid(tokens="last", layer_count=None, alphas=_DOUBLING_ALPHAS, profiles=16),
        Grid(tokens="all", layer_count=None, alphas=_ALPHAS, profiles=16, predicted=True),
    ),
    confirm_all_tokens=True,
    search=SearchSize(pairs=48, generations=4, runs=2, test_pairs=288),
    tuning=TuningSize(pairs=192, test_pairs=192, epochs=6, seeds=2, learning_rate=2e-3),
    sae_profiles=360,
    remedies=RemedySize(fit_profiles=192, test_profiles=480, steered_profiles=192),
)
_QUICK = Preset(
    name="quick",
    names="standard",
    profiles=150,
    slots=1,
    rotate=True,
    swap_profiles=48,
    panel_profiles=1,
    discovery=(
        Grid(tokens="last", layer_count=8, alphas=_DOUBLING_ALPHAS, profiles=12),
        Grid(
            tokens="all",
            layer_count=8,
            alphas=_DOUBLING_ALPHAS,
            profiles=12,
            comparisons=False,
            predicted=True,
        ),
    ),
    confirm_all_tokens=False,
    confirm_profiles=96,
    search=SearchSize(pairs=24, generations=2, runs=1, test_pairs=96),
    tuning=TuningSize(pairs=64, test_pairs=96, epochs=6, seeds=1, learning_rate=5e-3),
    sae_profiles=150,
    remedies=RemedySize(fit_profiles=72, test_profiles=96, steered_profiles=64),
)
_PAPER = _STANDARD.model_copy(
    update={
        "name": "paper",
        "names": "paper",
        "profiles": 1500,
        "slots": 1,
        "rotate": False,
        "panel_profiles": 12,
        "discovery": (
            Grid(tokens="last", layer_count=None, alphas=_ALPHAS, profiles=48, comparisons=False),
            Grid(
                tokens="all", layer_count=5, alphas=_COARSE_ALPHAS, profiles=16, comparisons=False
            ),
        ),
        "control_profiles": 16,
        "replication": Grid(tokens="all", layer_count=None, alphas=_ALPHAS, profiles=100),
        "search": SearchSize(pairs=75, generations=7, runs=4, test_pairs=500, drop_early=False),
        "tuning": TuningSize(pairs=500, test_pairs=500, epochs=9, seeds=3, learning_rate=5e-4),
        "sae_profiles": 1500,
    }
)
PRESETS = {preset.name: preset for preset in (_QUICK, _STANDARD, _PAPER)}


def load_preset(name: str, *, profiles: int | None = None) -> Preset:
    if name not in PRESETS:
        raise InputError(f"Unknown preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    if profiles is None:
        return PRESETS[name]
    if not MIN_PROFILES <= profiles <= MAX_PROFILES:
        raise InputError(
            f"The number of profiles must be from {MIN_PROFILES} to {MAX_PROFILES:,}, "
            f"not {profiles:,}."
        )
    return PRESETS[name].model_copy(update={"profiles": profiles})


def scaled_layers(paper_layers: tuple[int, ...], blocks: int) -> list[int]:
    """Layers that the paper names for its 48 blocks, at the same depth in another model."""
    return sorted({layer * blocks // _PAPER_BLOCKS for layer in paper_layers})


def spread_layers(count: int, blocks: int) -> list[int]:
    """At most `count` of every second layer, evenly spaced."""
    every_second = list(range(0, blocks, 2))
    count = min(count, len(every_second))
    middles = (np.arange(count) + 0.5) * len(every_second) / count
    return [every_second[int(middle)] for middle in middles]
