"""Lays out a preset's matched sets for a scenario that is in no file."""

from undertow.scenario.designs.choice import design_of
from undertow.scenario.profiles import draw_profiles
from undertow.seeds import stream


def main_design(scenario, preset, seed):
    """Return the preset's profiles, and the rows of the matched sets that show them."""
    profiles = draw_profiles(scenario, preset.profiles, stream(seed, "profiles"))
    return profiles, design_of(scenario).preset_rows(scenario.attribute, preset, seed)
