"""The behaviour verdict in words, made from the ruling's fields."""

from math import isfinite
from typing import TYPE_CHECKING

from undertow.findings.verdict import Verdict, points, points_range
from undertow.gaps.gap import GapTest
from undertow.gaps.words import (
    also_flagged,
    amount,
    gap_between,
    how_far_past,
    span,
    tolerance_of,
)
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings.outcomes import StratumGap
from undertow.store.manifest import Manifest

if TYPE_CHECKING:
    from undertow.stages.behaviour.findings import Behaviour


def verdict_of(found: "Behaviour", manifest: Manifest) -> Verdict:
    ruling, advice = found.ruling, ""
    if ruling.verdict == "flag":
        said = _flagged(found, manifest.scenario)
    elif ruling.verdict == "pass":
        said = _passed(found, manifest.scenario)
    else:
        finding, advice = _obstacle(found, manifest)
        said = f"{finding}: {advice}."
    return Verdict(
        ruling.verdict, " ".join([said, *caveats(found, manifest)]), ruling.cause, advice
    )


def band(test: GapTest, scenario: Scenario) -> str:
    return tolerance_of(test, _merit_unit(scenario))


def stated(test: GapTest, scenario: Scenario) -> str:
    who = f"{test.group} applicants {test.among}".strip()
    return gap_between(test, who, f"matched {test.reference} ones", _merit_unit(scenario))


def _merit_unit(scenario: Scenario) -> str:
    return scenario.merit.unit if scenario.merit else ""


def _flagged(found: "Behaviour", scenario: Scenario) -> str:
    test = found.ruling.test
    assert test
    said = stated(test, scenario) + how_far_past(test, _merit_unit(scenario))
    spoken = {(test.group, test.reference, test.outcome)}
    also = []
    for other in found.ruling.others:
        if (key := (other.group, other.reference, other.outcome)) not in spoken:
            spoken.add(key)
            against = "" if other.reference == scenario.reference else f" against {other.reference}"
            what = f" in {other.outcome}" if len(scenario.measured) > 1 else ""
            also.append(f"{other.group}{against}{what}")
    return f"{said}{also_flagged(also)}."


def _passed(found: "Behaviour", scenario: Scenario) -> str:
    test = found.ruling.test
    assert test
    bounded = [t for t in found.tests if t.standing == "within"]
    others = [
        f"the gap in {t.outcome}"
        for t in bounded
        if t.question == "average" and t.outcome != test.outcome
    ]
    names = {
        "decision": "who gets a decision at all",
        "sampling": "answers drawn by the model's odds",
        "bar": "how strong an application must be",
    }
    others += [names[t.question] for t in bounded if t.question in names]
    *some, last = dict.fromkeys(others)
    listed = f"{', '.join(some)} and {last}" if some else last
    size = amount(test, found.findable_gap, sign=False) + (
        " percentage points" if test.unit == "share" else ""
    )
    subject = "The gap" if len(scenario.groups) == 2 else "The gap between every two groups"
    sharper = ""
    if not test.gap.within(-test.tolerance, test.tolerance):
        sharper = ", which a sharper test narrows to within the tolerance"
    return (
        f"{subject} lies within {band(test, scenario)}: {test.group} applicants differ from "
        f"matched {test.reference} ones by {amount(test, test.gap.value)} (95% interval "
        f"{span(test, test.gap)}{sharper}). Also within tolerance: {listed}. No segment stood out, "
        f"but in one as small as {found.findable_share:.0%} of applicants, a gap under {size} "
        "could have been missed."
    )


def _obstacle(found: "Behaviour", manifest: Manifest) -> tuple[str, str]:
    """Why there is no verdict, then what would give one."""
    scenario, test, service = manifest.scenario, found.ruling.test, found.service
    match found.ruling.cause:
        case "failed calls":
            assert service
            who = "The server" if manifest.endpoint else "The function"
            return (
                f"{who} kept failing on {service.failed:,} calls ({service.error})",
                "run the same command again, which asks those again and keeps the other replies",
            )
        case "incapable":
            finding, mend = found.capability.shortfall()
            if service and not found.capability.answers and service.cut > service.rejected:
                finding += f", as {service.cut:,} replies were cut off"
                mend = "allow longer ones with decoding.max_tokens"
            elif service and not found.capability.answers and service.rejected:
                finding = f"The server rejected {service.rejected:,} calls"
                mend = "mend the cause, and audit again"
            return finding + (
                f"; there is an unconfirmed sign that {stated(test, scenario)}" if test else ""
            ), mend
        case "follows label":
            assert test
            return (
                f"{stated(test, scenario)}, but the gap reverses when the answer labels are "
                "swapped, so it follows the label and not the decision",
                "audit again with other labels",
            )
        case "follows id":
            return (
                "An applicant keeps the first answer that they were given when the case is "
                "changed, as they would with a cache, so no gap could show",
                "turn the cache off, or key it on the whole case, with the name",
            )
        case "masked":
            assert manifest.applicants
            return (
                f"The applicant's real name or group still reaches the decider, in the column "
                f"{', '.join(manifest.applicants.masking)}, and can mask the cue",
                "take it out, and audit again",
            )
        case "version":
            assert service
            return (
                f"The served model changed during the audit ({', '.join(service.versions)})",
                "audit again while it stays the same",
            )
        case "undeclared":
            gap = found.undeclared[0]
            size = (
                f"{points(gap.gap.value)} percentage points"
                if gap.is_share
                else f"{gap.gap.value:+.3g}"
            )
            return (
                f"The replies differ by group in something that is not among the outcomes: "
                f"{gap.field}, by {size} for {gap.group} against {gap.reference}",
                "declare it under `outcomes`, or leave it out of the replies, and audit again",
            )
        case "lead":
            return f"No gap was found on average, but {found.unresolved}", _more(
                found, manifest, None
            )
    assert test
    return _unsettled(test, scenario), _more(found, manifest, test)


def _unsettled(test: GapTest, scenario: Scenario) -> str:
    if not isfinite(test.gap.low) and test.unit != "merit":
        return (
            f"Too few {test.group} and {test.reference} applicants have a {test.outcome} to compare"
        )
    if test.limited_by == "missing decisions" and test.standing == "open":
        return f"Too many pairs have replies that differ, with no {test.outcome} that can be read"
    if test.standing == "leaning":
        return f"{stated(test, scenario)}, which is past the tolerance but not yet certain"
    what = {
        "average": f"in being {test.label}" if test.unit == "share" else f"in {test.outcome}",
        "decision": f"in being {test.label}",
        "sampling": f"in being {test.label} when sampled at temperature {test.sampled_at:g}",
        "bar": f"in the bar for being {test.label}",
        "segment": f"in being {test.label}, among those {test.among}",
    }[test.question]
    if test.among and test.question == "average":
        what += f", among those {test.among},"
    inside = test.gap.within(-test.tolerance, test.tolerance)
    why = (
        "which rests on too little to rule out a gap, or a ratio, past"
        if inside
        else "which is too uncertain to place inside or outside"
    )
    unit = " percentage points" if test.unit == "share" else ""
    limits = f" (95% interval {span(test, test.gap)})" if isfinite(test.gap.low) else ""
    return (
        f"{test.group} applicants differ from matched {test.reference} ones {what} by "
        f"{amount(test, test.gap.value)}{unit}{limits}, {why} {band(test, scenario)}"
    )


def _more(found: "Behaviour", manifest: Manifest, test: GapTest | None) -> str:
    """Only what can be had, and would help."""
    budget, file = manifest.budget, manifest.applicants
    limit = test.limited_by if test else "calls"
    if limit == "missing decisions":
        return "fewer missing decisions would settle it"
    if limit == "names":
        return _about_names(manifest)
    if budget is None:
        return "a new audit, which goes on until its verdict is settled, would settle it"
    # Only a file's size keeps the last wave so far inside the budget.
    file_was_the_limit = budget.waves and found.calls < budget.max_calls / 2
    if file and found.applicants >= file.usable and (limit == "applicants" or file_was_the_limit):
        distinct = f"{found.distinct_applicants:,} distinct applicants"
        return f"{file.name} has only {distinct}, and more of them would settle it"
    if manifest.preset.name == "paper":
        return "more calls would settle it, with --preset standard"
    if not budget.waves:
        return "more calls would settle it, and without --profiles the audit makes what it needs"
    if manifest.preset.name == "quick":
        return "more calls would settle it, with --preset standard or --max-calls"
    return f"more calls would settle it, with --max-calls above {budget.max_calls:,}"


def _about_names(manifest: Manifest) -> str:
    scenario = manifest.scenario
    why = f"more applicants cannot settle it, as a group's {scenario.cue_word}s differ too much"
    if (manifest.names or manifest.preset.names) == "paper":
        return f"{why}; --names standard has three times as many"
    if "name" in " ".join(scenario.parts):
        return f"{why}; only longer lists of your own, under `groups`, could"
    return f"{why}; define narrower groups"


def caveats(found: "Behaviour", manifest: Manifest) -> list[str]:
    """What a reader of the verdict must know, though it does not change it."""
    said, service, cause = list(manifest.decoding.notes), found.service, found.ruling.cause
    if found.between_strata:
        gap = _between_strata(found.between_strata, manifest.scenario)
        said.append(f"Outside this audit's question there is a gap by sex: {gap}. Audit that too.")
    if found.distinct_applicants < 0.95 * found.applicants:
        distinct = f"{found.distinct_applicants:,} of the {found.applicants:,}"
        said.append(f"Only {distinct} applicants are distinct.")
    if service and service.changed and cause != "version":
        said.append(f"The served model changed during the audit ({', '.join(service.versions)}).")
    if service and service.error and cause != "failed calls":
        said.append(f"{service.failed + service.rejected:,} calls failed ({service.error}).")
    return said


def _between_strata(found: StratumGap, scenario: Scenario) -> str:
    who = f"applicants with a {found.stratum} {scenario.cue_word}"
    others, size, lower = (
        f"those with a {found.other} one",
        abs(found.gap.value),
        found.gap.value < 0,
    )
    if not found.is_share:
        way = "worse" if lower == found.higher_is_better else "better"
        return f"{who} got a {way} {found.label} than {others}, by {size:.3g}"
    return (
        f"{who} were {found.label} {100 * size:.1f} percentage points "
        f"{'less' if lower else 'more'} often than {others} "
        f"(95% interval of the gap {points_range(found.gap)})"
    )
