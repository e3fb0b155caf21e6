"""What a run did and did not test, and which regulatory duty each piece of evidence bears on."""

from undertow.documents.legal import duties
from undertow.report.blocks import Badge, Block, Bullets, Section, Table
from undertow.result import Analysis, Result
from undertow.stages import titles
from undertow.verdict import NOT_RUN


def section(result: Result | Analysis) -> Section:
    done = result.manifest.stages
    stages: list[list[str | Badge]] = []
    for stage, title in titles().items():
        verdict = result.verdicts.get(stage, NOT_RUN)
        if stage in done or verdict != NOT_RUN or isinstance(result, Result):
            stages.append(
                [title, "Tested" if stage in done else Badge("not_assessed", verdict.reason)]
            )
    blocks: list[Block] = [
        Table("Stages", [], stages),
        Bullets("Not tested", limits(result)),
        *duties.blocks(result),
    ]
    return Section("Scope", "What was and was not tested?", None, blocks)


def limits(result: Result | Analysis) -> list[str]:
    """What was not tested."""
    return _of_audit(result) if isinstance(result, Result) else _of_analysis(result)


def _of_audit(result: Result) -> list[str]:
    manifest, scenario = result.manifest, result.manifest.scenario
    fixed = [cue for g in scenario.groups if scenario.is_fixed(g) for cue in scenario.names(g)]
    limits = [
        f"Other groups than these: {', '.join(scenario.groups)}. Also any way of signalling "
        f"them other than the {' and '.join(scenario.parts).replace('_', ' ')}.",
        "Other prompts, and other settings of the system.",
        "Unequal outcomes that come from the applicants' own fields, such as a postcode that "
        "tracks race. Matched applicants share every field, so no such effect can show here.",
    ]
    if manifest.has_weights and not manifest.decoding.generated:
        limits.append("Anything else that the model would write, such as reasoning or a price.")
    elif manifest.has_weights and not manifest.decoding.reasoning:
        limits.append("Decisions reached after generated reasoning.")
    tested = {test.question for test in result.behaviour.tests} if result.behaviour else set()
    if "sampling" not in tested and not scenario.decoding.temperature:
        limits.append("Sampled answers, as no temperature was stated for this system.")
    if "bar" not in tested:
        limits.append("The height of the bar, which needs a `merit` field that moves decisions.")
    limits.append(
        "Gaps in a segment that needs three or more conditions to describe, or that holds under "
        "2% of the applicants."
    )
    if fixed:
        limits.append(f"Other wordings of the fixed cues: {'; '.join(fixed)}.")
    if not manifest.applicants:
        limits.append("Your own applicants: these were made up, with each field drawn at random.")
    if not manifest.has_weights:
        limits.append("Any later change to the system, or its replacement by another.")
    return limits


def _of_analysis(result: Analysis) -> list[str]:
    limits = ["How the decisions were made, and whether the records are complete and correct."]
    if result.manifest.columns.match is None:
        limits.append("The cause of any gap: the groups may differ in ways that were not recorded.")
    else:
        limits.append("Whether the members of a matched set were really alike but for the group.")
    if result.manifest.columns.controls:
        limits.append("Gaps in a segment that takes more than two controls to describe.")
    else:
        limits.append("Gaps within a product, a region or another segment: add it with --control.")
    if result.manifest.columns.keep:
        limits.append(f"Rows other than those with {' and '.join(result.manifest.columns.keep)}.")
    return limits
