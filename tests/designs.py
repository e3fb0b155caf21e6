from undertow.scenario.design import preset_rows
from undertow.scenario.profiles import draw_profiles
from undertow.seeds import stream


def main_design(scenario, preset, seed):
    """A preset's profiles and rows, for a scenario that is in no file."""
    profiles = draw_profiles(scenario, preset.profiles, stream(seed, "profiles"))
    return profiles, preset_rows(scenario, preset, seed, len(profiles))
