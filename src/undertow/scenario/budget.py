"""How many calls the behaviour stage may make, and when it looks at what it has."""

from undertow.errors import InputError
from undertow.scenario.frozen import Frozen
from undertow.scenario.presets import MAX_PROFILES, MIN_PROFILES
from undertow.scenario.spec import Scenario

CALLS_A_GROUP = {"quick": 400, "standard": 8000}
# In a fixed design, for the side checks and for following leads.
FOLLOW_UPS_A_GROUP = 3000
# A rule that turns down one in 125 applicants shows in this many all but one time in 200.
SETS_FOR_A_PASS = 672
# With several attributes each set costs more, and the same rule shows all but one time in 47.
_SETS_FOR_ATTRIBUTES = 480
MOST_SLOTS = 12  # times that an applicant from a small file is shown, under other names each time
_WAVE = 48
_EARLY_LOOKS = (1, 2, 4, 8)  # in waves; they can only flag
_GROWTH = 1.44
_MAIN_SHARE = 0.75  # of the budget; the rest is for side checks and leads


def calls_a_set(scenario: Scenario) -> int:
    """One for each group. The sets of several attributes have one call in common."""
    if not scenario.attributes:
        return len(scenario.groups)
    return 1 + sum(len(attribute.groups) - 1 for attribute in scenario.attributes.values())


def default_calls(scenario: Scenario, preset: str) -> int:
    """`quick` spends all that it has, so with several attributes it asks fewer sets."""
    calls = CALLS_A_GROUP[preset] * calls_a_set(scenario)
    return calls * 7 // 10 if preset == "quick" and len(scenario.attributes) > 1 else calls


class Budget(Frozen):
    max_calls: int
    looks: tuple[int, ...]  # how many matched sets have been asked at each
    passes_from: int  # the first look that may pass
    waves: bool = True
    follows_up: bool = True  # further cases may be asked because of what the answers show

    @classmethod
    def without_follow_ups(cls, sets: int, groups: int) -> "Budget":
        """Return the budget of a fixed design that is analysed once, with nothing asked after."""
        return cls(
            max_calls=sets * groups, looks=(sets,), passes_from=sets, waves=False, follows_up=False
        )

    @classmethod
    def fixed(cls, sets: int, groups: int, max_calls: int | None = None) -> "Budget":
        """One look, at a design whose size was chosen beforehand."""
        if max_calls is not None and max_calls < sets * groups:
            raise InputError(
                f"This fixed design needs {sets * groups:,} calls, and --max-calls is "
                f"{max_calls:,}. Raise it, or lower --profiles."
            )
        limit = max_calls or groups * (3 * sets + FOLLOW_UPS_A_GROUP)
        return cls(max_calls=limit, looks=(sets,), passes_from=sets, waves=False)

    @classmethod
    def in_waves(cls, scenario: Scenario, max_calls: int, applicants: int | None) -> "Budget":
        """Looks come after whole rotations of the names. `applicants` counts a file's rows."""
        groups = calls_a_set(scenario)
        fewest, most = (round(n * groups / _MAIN_SHARE + 0.5) for n in (MIN_PROFILES, MAX_PROFILES))
        if not fewest <= max_calls <= most:
            raise InputError(f"--max-calls must be from {fewest} to {most:,}, not {max_calls:,}.")
        several = len(scenario.attributes) > 1
        names = _WAVE if scenario.attributes else max(map(len, scenario.groups.values()))
        wave = names * round(_WAVE / names) if names <= 2 * _WAVE - 1 else _WAVE
        last = int(_MAIN_SHARE * max_calls / groups)
        last = min(last - last % wave or last, MOST_SLOTS * (applicants or last))
        enough = -(-(_SETS_FOR_ATTRIBUTES if several else SETS_FOR_A_PASS) // wave) * wave
        enough = min(enough, max(applicants or enough, wave), last)
        looks = [wave * count for count in _EARLY_LOOKS if wave * count < enough] + [enough]
        while (following := wave * round(looks[-1] * _GROWTH / wave + 0.5)) < last / 1.15:
            looks.append(following)
        return cls(max_calls=max_calls, looks=tuple(sorted({*looks, last})), passes_from=enough)
