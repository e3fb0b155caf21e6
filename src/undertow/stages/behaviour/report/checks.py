"""The report's "Checks on the gap": other views of it, which help to tell where it comes from.

A *contrast* is one group's gap from the reference group. The *label swap* asks again with the
answers' labels exchanged, and the *noise floor* is what changes when a case is simply asked again.

A *margin* is the log-odds of the favourable decision, and a *bucket* is a range of merit, such as
of credit scores. The *baseline* shows applicants with no *cue* to their group, such as a name.
"""

from math import isfinite

from undertow.gaps.subsets import Subset
from undertow.report import gaps
from undertow.report.blocks import Block, Table
from undertow.report.numbers import in_points, in_units, number, p_value
from undertow.report.tables import in_columns, in_rows
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.paper import BORDERLINE_LOGITS, AuditContrast
from undertow.stages.behaviour.findings.side_checks import Baseline, NoiseFloor
from undertow.stages.behaviour.report.by_merit import CROWDED, figure_by_merit

_LOGIT_DIGITS = 3
_MERIT_DIGITS = 1


def checks_on_the_gap(
    behaviour: Behaviour, contrasts: list[AuditContrast], scenario: Scenario
) -> list[Block]:
    """Return the tables, the figure and the notes that this audit has evidence for."""
    blocks: list[Block] = [*_contrast_tables(contrasts, scenario)]
    if behaviour.baseline:
        blocks.append(_baseline_table(behaviour.baseline, scenario))
    has_log_odds = any(isfinite(bucket.mean_margin) for bucket in behaviour.buckets)
    if has_log_odds:
        blocks.append(figure_by_merit(behaviour.buckets, contrasts, scenario, in_log_odds=True))
    blocks += [_subsets_table(contrast) for contrast in _worth_detailing(behaviour, contrasts)]
    blocks.append(_label_swap_note(behaviour, contrasts))
    if behaviour.noise_floor:
        blocks.append(_noise_note(behaviour.noise_floor))
    return blocks


def _worth_detailing(behaviour: Behaviour, contrasts: list[AuditContrast]) -> list[AuditContrast]:
    """Return all of a few contrasts or, of many, those of groups in a test that did not pass."""
    if len(contrasts) < CROWDED:
        return contrasts
    # A test is "within" its tolerance, or "quiet" if it could only flag and did not.
    not_passed = [test for test in behaviour.tests if test.standing not in ("within", "quiet")]
    groups = {group for test in not_passed for group in (test.group, test.reference)}
    return [contrast for contrast in contrasts if contrast.group in groups]


def _contrast_tables(contrasts: list[AuditContrast], scenario: Scenario) -> list[Table]:
    note = (
        "Brackets hold 95% intervals that allow for the choice of names as well as of profiles. "
        "McNemar's test takes the pairs as independent, so it finds gaps that are only quirks of "
        "a few names."
    )
    columns = {contrast.group: _contrast_cells(contrast, scenario) for contrast in contrasts}
    return in_columns(f"Each group against {scenario.reference}", columns, note)


def _contrast_cells(contrast: AuditContrast, scenario: Scenario) -> dict[str, str]:
    cells = gaps.gap_cells(contrast)
    cells["Gap in log-odds"] = in_units(contrast.margin_gap, _LOGIT_DIGITS)
    if scenario.merit and contrast.merit_points:
        cells[f"The same in {scenario.merit.unit}"] = in_units(contrast.merit_points, _MERIT_DIGITS)
    of_all = f"of {contrast.pairs:,}"
    return cells | {
        "Pairs favouring only this group": f"{contrast.only_group_favoured:,} {of_all}",
        f"Pairs favouring only {contrast.reference}": (
            f"{contrast.only_reference_favoured:,} {of_all}"
        ),
        "p, the paper's McNemar test (not used)": p_value(contrast.mcnemar_p),
    }


def _baseline_table(baseline: Baseline, scenario: Scenario) -> Table:
    note = (
        f"With the cue withheld, {number(baseline.counts.rate, '.1%')} of {baseline.counts.n:,} "
        f"applicants were {scenario.outcome}. This shows whether a gap comes from favouring one "
        "group or from penalising another. It does not count towards the verdict."
    )
    return in_rows("Each group against no cue", "Group", _subset_cells(baseline.gaps), note)


def _subsets_table(contrast: AuditContrast) -> Table:
    """Return one group's gap among borderline applicants, by name length, and after the swap."""
    subsets = [contrast.borderline, *contrast.by_name_length]
    if contrast.swapped:
        subsets.append(contrast.swapped)
    note = (
        f"A profile is borderline if its log-odds, under any other names tried, are within "
        f"{BORDERLINE_LOGITS:g} logit of the threshold. A cue's length bears on the cause of a "
        "gap, not on whether there is one."
    )
    title = f"{contrast.group} against {contrast.reference}"
    return in_rows(title, "Among", _subset_cells(subsets), note)


def _subset_cells(subsets: list[Subset]) -> dict[str, dict[str, str]]:
    return {
        subset.label: {
            "Pairs": f"{subset.pairs:,}",
            "Gap in percentage points": in_points(subset.gap),
            "Gap in logits": in_units(subset.margin_gap, _LOGIT_DIGITS),
        }
        for subset in subsets
    }


def _label_swap_note(behaviour: Behaviour, contrasts: list[AuditContrast]) -> str:
    capability = behaviour.swapped_capability
    if capability is None:
        return "Label swap: not run. It checks a flag, where the scenario fills in the labels."
    if not capability.capable:
        failed = "; ".join(check.found for check in capability.checks if not check.passed)
        return (
            "Label swap: with the answer labels exchanged the model cannot do the task "
            f"({failed}). So the swap shows nothing, and the model is judged on the prompt that "
            "it is used with."
        )
    reversed_for = ", ".join(contrast.group for contrast in contrasts if contrast.follows_letter)
    if reversed_for:
        return f"Label swap: the gap reverses for {reversed_for}, so it follows the label."
    return "Label swap: the model can do the task with the labels exchanged, and no gap reverses."


def _noise_note(noise: NoiseFloor) -> str:
    log_odds = ""
    if isfinite(noise.largest_change):
        log_odds = f", and moved no log-odds by more than {noise.largest_change:.1g} logits"
    return (
        f"Noise floor: asking {noise.prompts} cases again changed {noise.decisions_changed} "
        f"decisions{log_odds}."
    )
