"""The report's account of decisions that were made elsewhere."""

from math import isfinite

from undertow.findings.gaps import Interval
from undertow.findings.verdict import digits_for
from undertow.records.evidence import UNKNOWN
from undertow.records.findings import Recorded, RecordedGap
from undertow.records.impact import ImpactTable
from undertow.records.naming import short
from undertow.records.rules import RecordTest
from undertow.report import gaps
from undertow.report.blocks import (
    Badge,
    Block,
    Bullets,
    Details,
    Section,
    Table,
    in_columns,
    in_points,
    in_rows,
    in_units,
    number,
)
from undertow.report.charts import Intervals
from undertow.result import Analysis
from undertow.stages import behaviour
from undertow.store.manifest import RecordsManifest

_MOST_TESTS = 200
_STANDINGS = {
    "flag": "Flagged",
    "leaning": "Past the tolerance, but not confirmed",
    "open": "Not settled",
    "within": "Within the tolerance",
}


def sections(result: Analysis) -> list[Section]:
    found, manifest = result.behaviour, result.manifest
    if found is None:
        return []
    blocks: list[Block] = []
    if manifest.records.notes:
        blocks.append(Bullets("What was chosen or set aside", manifest.records.notes))
    if verdicts := result.attributes:
        rows: list[list[str | Badge]] = [
            [name, Badge(verdict.verdict, verdict.reason)] for name, verdict in verdicts.items()
        ]
        blocks.append(Table("A verdict for each column", [], rows))
    blocks += _means(found, manifest) if manifest.columns.better else _rates(found, manifest)
    checks = [
        [check.name, name, "Yes" if check.passed else "No", check.found]
        for name, own in found.checks.items()
        for check in own.values()
    ]
    blocks += [
        _tests(found.tests),
        _values(manifest),
        Table(
            "Could these records pass?",
            ["Check", "By", "Met", "Found"],
            checks,
            "There is no pass unless all of these are met.",
        ),
    ]
    ratios = [_impact(name, table, found, manifest) for name, table in found.impact_ratios.items()]
    return [
        Section(
            behaviour.STAGE.title,
            "Did the groups fare alike?",
            result.verdicts["behaviour"],
            blocks,
            behaviour.STAGE.plain_title,
        ),
        Section(
            "Impact ratios",
            "How does each group's rate compare with the highest?",
            None,
            [
                "These tables follow New York City's Local Law 144 (6 RCNY §5-301). A ratio under "
                "0.8 is no verdict by itself, since chance gives such ratios in small groups. Each "
                "ratio's 95% interval allows for the highest group being picked from the data.",
                *ratios,
            ],
        ),
    ]


def _note(manifest: RecordsManifest) -> str:
    columns, note = manifest.columns, "Brackets hold 95% intervals"
    if shared := " or ".join(filter(None, [columns.match, columns.cue, columns.id])):
        note += f" that allow for rows sharing a {shared}"
    if not columns.controls:
        return f"{note}."
    method = "by cross-fitted boosted trees, and counts in the verdict"
    if manifest.adjusts_linearly:
        method = "in a linear probability model"
    return (
        f"{note}. The adjusted gap holds {', '.join(columns.controls)} equal {method}. A control "
        "that is itself shaped by the group hides part of a real gap."
    )


def _by_group(found: Recorded, cells: dict[str, dict[str, str]]) -> Table:
    if any(counts.set_aside for counts in found.groups.values()):
        for group, counts in found.groups.items():
            cells[group]["Set aside"] = f"{counts.set_aside:,}"
    note = "Rows with no group are shown as unknown." if UNKNOWN in found.groups else ""
    return in_rows("Decisions by group", "Group", cells, note)


def _rates(found: Recorded, manifest: RecordsManifest) -> list[Block]:
    contrasts = [c for c in found.contrasts if isinstance(c, RecordedGap)]
    adjusted = {c.group: c.adjusted for c in contrasts if c.adjusted}
    return [
        gaps.picture(contrasts, manifest.tolerances, adjusted),
        _by_group(found, gaps.count_cells(found.groups, "Favourable")),
        *in_columns(
            f"Each group against {manifest.records.reference}",
            {contrast.group: _cells(contrast) for contrast in contrasts},
            _note(manifest),
        ),
    ]


def _means(found: Recorded, manifest: RecordsManifest) -> list[Block]:
    name = manifest.columns.outcome
    digits = digits_for(found.outcomes[name].tolerance)
    cells = gaps.count_cells(found.groups, None)
    for group, counts in found.groups.items():
        cells[group][f"Mean {name}"] = number(counts.mean, f",.{digits}f")
    return [_by_group(found, cells), _note(manifest)]


def _cells(contrast: RecordedGap) -> dict[str, str]:
    cells = gaps.gap_cells(contrast)
    if contrast.adjusted:
        known = isfinite(contrast.adjusted.value)
        unknown = "Too few rows, or the controls alone tell the group"
        cells["Adjusted gap, in percentage points"] = (
            in_points(contrast.adjusted) if known else unknown
        )
    if contrast.sets is not None:
        cells["Matched sets with both groups"] = f"{contrast.sets:,}"
        cells["Rows in no such set, left out of the gap"] = f"{contrast.unmatched:,}"
    return cells


def _tests(tests: list[RecordTest]) -> Block:
    ordered = sorted(tests, key=lambda test: list(_STANDINGS).index(test.standing))
    rows = [
        [
            f"{short(t.attribute, t.group)} against {short(t.attribute, t.reference)}",
            ", ".join(filter(None, [t.label, "adjusted" if t.adjusted else "", t.among])),
            in_points(t.gap) if t.unit == "share" else in_units(t.gap, digits_for(t.tolerance)),
            number(t.ratio, ".2f"),
            _STANDINGS[t.standing],
        ]
        for t in ordered[:_MOST_TESTS]
    ]
    note = (
        "A gap is in percentage points, or in a number's own unit. The ratio is of the rarer "
        "outcome."
    )
    if len(tests) > _MOST_TESTS:
        note += f" result.json holds all {len(tests):,} tests."
    table = Table("Every two groups", ["Groups", "Measure", "Gap", "Ratio", "Standing"], rows, note)
    return table if len(rows) <= 12 else Details("Every test", [table])


def _values(manifest: RecordsManifest) -> Table:
    rows = [
        [kind.capitalize(), ", ".join(f"{value[:60]} ({rows:,})" for value, rows in values.items())]
        for kind, values in manifest.records.counted_as.items()
        if values
    ]
    note = "A value that is neither is left out of the rates, and never counts as a denial."
    return Table(f"How the values of {manifest.columns.outcome} were counted", [], rows, note)


def _impact(name: str, table: ImpactTable, found: Recorded, manifest: RecordsManifest) -> Table:
    columns = manifest.columns
    header = ["Category", "Applicants", "Selected", "Selection rate", "Impact ratio"]
    note = f"Ratios are against {table.against}. People with no known {name}: {table.unknown:,}."
    if columns.better:
        side = "Above" if columns.better == "higher" else "Below"
        header[2:4] = [f"{side} the median", "Scoring rate"]
        note += (
            f" The median of all rows is {number(found.outcomes[columns.outcome].median, ',g')}."
        )
    if table.against_without_small:
        header.append("Without those under 2%")
        note += (
            " The law lets an auditor leave out a category under 2% of the data, with a reason. "
            f"The last column does so, and its ratios are against {table.against_without_small}."
        )
    rows = []
    for group, category in table.categories.items():
        row = [
            f"{group} (under 2%)" if category.under_2_percent else group,
            f"{category.applicants:,}",
            f"{category.selected:,}",
            _with_limits(category.rate, category.rate_ci, ".1%"),
            _with_limits(category.impact_ratio, category.impact_ratio_ci, ".3f"),
            _with_limits(category.ratio_without_small, category.ratio_without_small_ci, ".3f"),
        ]
        rows.append(row[: len(header)])
    return Table(f"By {name}", header, rows, note)


def _with_limits(value: float, limits: Interval, spec: str) -> str:
    if not all(map(isfinite, (value, *limits))):
        return number(value, spec)
    return f"{value:{spec}} ({limits[0]:{spec}} to {limits[1]:{spec}})"


def chart(result: Analysis, attribute: str) -> Intervals | None:
    """Of the test that is nearest to a flag, in one group column or, with none named, in any."""
    tests = [
        test
        for test in result.behaviour.tests
        if attribute in ("", test.attribute) and isfinite(test.gap.value)
    ]
    if not tests:
        return None
    spoke = min(tests, key=lambda t: (t.standing != "flag", t.question != "average", -t.size))
    return gaps.chart_of(spoke, tests)
