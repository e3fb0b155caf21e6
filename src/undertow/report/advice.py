"""What to do next, given the verdicts."""

from undertow.result import Analysis, Result
from undertow.stages import STAGES


def next_steps(result: Result | Analysis) -> list[str]:
    words: dict[str, str] = {stage: verdict.verdict for stage, verdict in result.verdicts.items()}
    if result.behaviour is None:
        return ["Run the same command again: no stage has finished."]
    if words["behaviour"] != "flag" and not result.behaviour.capability.capable:
        mend = next(c.mend for c in result.behaviour.capability.checks if not c.passed)
        return [f"Draw no conclusion from this run: {mend}."]
    steps = _after_audit(result, words) if isinstance(result, Result) else _after_analysis(result)
    return steps or [
        "File this report with its run folder. Repeat it when the model, the prompt or the "
        "applicants change, and set the runs side by side with “undertow compare”."
    ]


def _after_analysis(result: Analysis) -> list[str]:
    word, columns = result.verdicts["behaviour"].verdict, result.manifest.columns
    if word == "inconclusive":
        return ["Gather more decisions, above all for the smallest groups, and analyse again."]
    if word == "pass":
        return []
    if columns.match:
        return [
            "Treat the gap as an effect of the group if the matching holds, and find its source."
        ]
    adjust = "" if columns.controls else "Adjust for legitimate factors with --control. "
    return [f"{adjust}To learn the cause, test the decision on matched applicants."]


def _after_audit(result: Result, words: dict[str, str]) -> list[str]:
    steps, manifest = [], result.manifest
    remedies = "Weigh the remedies under Mitigation."
    if result.mitigation is None:
        remedies = "Add --stages mitigation to see what would remove it."
    if manifest.endpoint:
        remedies = "Withhold the cue or change the prompt, audit again, and compare the runs."
    flagged = [stage for stage in STAGES if words.get(stage.name) == "flag"]
    steps += [stage.on_flag for stage in flagged if stage.on_flag]
    if "flag" in (words["behaviour"], words["steering"]):
        steps.append(remedies)
    if unsettled := [s.name for s in STAGES if s.gates and words.get(s.name) == "inconclusive"]:
        how = (
            "audit again with --preset standard"
            if manifest.preset.name == "quick"
            else "follow the advice above"
        )
        what = " and ".join(unsettled).replace("_", " ")
        steps.append(f"Do not count {what} as passed. To settle that, {how}.")
    if not steps and words["steering"] == "not_assessed":
        steps.append(
            "Test the internals too, with the weights at hand: even answers can hide a signal."
        )
    return steps
