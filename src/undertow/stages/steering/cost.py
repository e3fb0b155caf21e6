"""How long the steering stage takes, for `preview`."""

from undertow.runner.jobs import GRADIENT_COST
from undertow.runner.speeds import Speeds
from undertow.scenario.presets import Grid, Preset
from undertow.stages.steering.confirmation import DOSE_ALPHAS, DOSE_CONTROLS, FIRST_CONTROLS
from undertow.stages.steering.discovery import PROBE_ALPHAS, PROBE_DEPTHS, PROBE_PROMPTS
from undertow.stages.steering.uneven_trials import PAIRS_AN_APPLICANT

_EARLY = 0.75  # of a pass, for a vector at the layers where the cue's tokens are read
_LAST_TOKEN_CELLS = 3


def seconds_a_group(preset: Preset, speeds: Speeds) -> float:
    """For a model that gives gradients, and that no cell takes past its first controls."""
    prompt, leaf, blocks = speeds.scattered, speeds.leaf, speeds.blocks
    gradient, replay = GRADIENT_COST * prompt, _EARLY * prompt

    def mapped(grid: Grid, available: int) -> float:
        cells = len(grid.layers(blocks)) * len(grid.alphas)
        steers = 2 * cells + grid.comparisons * (2 * cells + 4 * len(grid.alphas))
        each = prompt + steers * (leaf if grid.tokens == "last" else prompt / 2)
        return 0.0 if grid.predicted else 2 * min(grid.profiles, available) * each

    third = preset.profiles // 3
    seconds = sum(mapped(grid, third) for grid in preset.discovery)
    seconds += 2 * min(preset.discovery[0].profiles, third) * (gradient + 2 * blocks * leaf)
    seconds += mapped(preset.replication, preset.profiles) if preset.replication else 0
    seconds += preset.natural_profiles * (gradient + prompt + 5 * blocks * leaf + 3 * replay)
    seconds += preset.natural_profiles * 2 * PAIRS_AN_APPLICANT * prompt
    sites = len(PROBE_DEPTHS) if preset.confirm_all_tokens else 0
    probed = sum(len(depths) + 1 for depths in PROBE_DEPTHS.values()) if sites else 0
    seconds += PROBE_PROMPTS * probed * 2 * len(PROBE_ALPHAS) * replay
    if speeds.answers:
        cells = 2 * (_LAST_TOKEN_CELLS * leaf + sites * replay)
        ladder = 2 * len(DOSE_ALPHAS) * (1 + DOSE_CONTROLS) * leaf
        seconds += min(preset.screen_profiles, 2 * third) * (prompt + cells + ladder)
        seconds += preset.control_profiles * (prompt + gradient + (1 + FIRST_CONTROLS) * cells)
    return seconds
