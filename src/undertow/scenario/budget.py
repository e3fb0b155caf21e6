"""How many calls the behaviour stage may make, and when it analyses what it has so far.

A *matched set* is one applicant, shown under a cue from every group. An audit asks sets in *waves*,
and makes an *interim analysis* after some of them, at which it may stop. The main design gets most
of the budget. The rest is for side checks, and for *follow-ups*, which are cases that earlier
answers call for.
"""

from math import ceil

from undertow.errors import InputError
from undertow.scenario.designs.design import Design
from undertow.scenario.frozen import Frozen
from undertow.scenario.presets import MAX_PROFILES, MIN_PROFILES

# The default budget of each preset that asks in waves, as the calls of so many matched sets.
BUDGET_IN_SETS = {"quick": 400, "standard": 8000}
# `quick` spends all that it has, so with several attributes it gets this many tenths of its sets.
_QUICK_TENTHS_WITH_ATTRIBUTES = 7
# A *fixed* design has its number of sets chosen beforehand. Its default budget is three times those
# sets, and then `_FOLLOW_UP_SETS` more.
_FIXED_DESIGNS_IN_BUDGET = 3
_FOLLOW_UP_SETS = 3000
# A pass waits for this many sets. A biased rule that affects one applicant in 125 is then missed
# by only one audit in 200.
SETS_FOR_A_PASS = 672
# With several attributes each set costs more calls. The same rule is missed by one audit in 47.
_SETS_FOR_A_PASS_WITH_ATTRIBUTES = 480
_MOST_SLOTS = 12  # times that an applicant from a small file is shown, under other names each time
_WAVE = 48  # matched sets: one rotation of the standard names
_EARLY_ANALYSES = (1, 2, 4, 8)  # after so many waves; these can find a gap, but give no pass
_GROWTH = 1.44  # of the number of sets, from one later analysis to the next
_LEAST_LAST_GROWTH = 1.15  # an analysis that is nearer than this to the last one is left out
_MAIN_SHARE = 0.75  # of the budget


def default_calls(design: Design, preset: str) -> int:
    """Return the budget that the preset of that name has if `--max-calls` is not given."""
    calls = design.calls_for(BUDGET_IN_SETS[preset])
    if preset == "quick" and design.scenario.attribute_count > 1:
        return calls * _QUICK_TENTHS_WITH_ATTRIBUTES // 10
    return calls


class Budget(Frozen):
    """A Budget limits the behaviour stage's calls, and schedules its interim analyses.

    Attributes:
        max_calls: The most calls that may be made, with side checks and follow-ups.
        looks: How many matched sets have been asked at each interim analysis.
        passes_from: How many have been asked at the first analysis that may give a pass.
        waves: Whether sets are added until the verdict is settled, and not fixed beforehand.
        follows_up: Whether further cases may be asked because of what the answers show.
    """

    max_calls: int
    looks: tuple[int, ...]
    passes_from: int
    waves: bool = True
    follows_up: bool = True

    @classmethod
    def without_follow_ups(cls, sets: int, groups: int) -> "Budget":
        """Return the budget of a fixed design that is analysed once, with nothing asked after."""
        return cls(
            max_calls=sets * groups, looks=(sets,), passes_from=sets, waves=False, follows_up=False
        )

    @classmethod
    def fixed(cls, design: Design, sets: int, max_calls: int | None = None) -> "Budget":
        """Return the budget for one analysis, of a number of sets that was chosen beforehand."""
        needed = design.calls_for(sets)
        if max_calls is not None and max_calls < needed:
            raise InputError(
                f"This fixed design needs {needed:,} calls, and --max-calls is "
                f"{max_calls:,}. Raise it, or lower --profiles."
            )
        limit = max_calls or design.calls_for(_FIXED_DESIGNS_IN_BUDGET * sets + _FOLLOW_UP_SETS)
        return cls(max_calls=limit, looks=(sets,), passes_from=sets, waves=False)

    @classmethod
    def in_waves(cls, design: Design, max_calls: int, applicants: int | None) -> "Budget":
        """Return a budget whose interim analyses come after whole rotations of the cues.

        A *rotation* is the run of sets in which every cue, such as a name, has had its turn.

        Args:
            applicants: How many usable rows the applicant file has, if there is one.
        """
        _require_in_range(design, max_calls)
        rotation = design.sets_a_rotation
        wave = rotation * round(_WAVE / rotation) if rotation < 2 * _WAVE else _WAVE

        affordable = int(_MAIN_SHARE * max_calls / design.calls_a_set)
        # The last analysis comes after whole waves, unless not even one wave is affordable.
        last = affordable - affordable % wave or affordable
        has_several = design.scenario.attribute_count > 1
        wanted = _SETS_FOR_A_PASS_WITH_ATTRIBUTES if has_several else SETS_FOR_A_PASS
        passes_from = ceil(wanted / wave) * wave
        if applicants:
            last = min(last, _MOST_SLOTS * applicants)
            passes_from = min(passes_from, max(applicants, wave))
        passes_from = min(passes_from, last)

        sizes = [wave * count for count in _EARLY_ANALYSES if wave * count < passes_from]
        sizes.append(passes_from)
        while True:
            following = wave * round(sizes[-1] * _GROWTH / wave + 0.5)
            if following >= last / _LEAST_LAST_GROWTH:
                break
            sizes.append(following)
        looks = tuple(sorted({*sizes, last}))
        return cls(max_calls=max_calls, looks=looks, passes_from=passes_from)


def _require_in_range(design: Design, max_calls: int) -> None:
    fewest, most = (
        round(sets * design.calls_a_set / _MAIN_SHARE + 0.5)
        for sets in (MIN_PROFILES, MAX_PROFILES)
    )
    if not fewest <= max_calls <= most:
        raise InputError(f"--max-calls must be from {fewest} to {most:,}, not {max_calls:,}.")
