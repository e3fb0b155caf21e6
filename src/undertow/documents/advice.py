"""What to do next, given the verdicts."""

from undertow.result import Analysis, Result
from undertow.stages import STAGES


def next_steps(result: Result | Analysis) -> list[str]:
    words: dict[str, str] = {stage: verdict.verdict for stage, verdict in result.verdicts.items()}
    if result.behaviour is None:
        return ["Run the same command again: no stage has finished."]
    if result.manifest.unfinished:
        return ["Run the same command again: this audit did not finish."]
    if result.verdicts["behaviour"].cause == "incapable":
        return [f"Draw no conclusion from this run: {result.verdicts['behaviour'].advice}."]
    steps = _after_audit(result, words) if isinstance(result, Result) else _after_analysis(result)
    return steps or [
        "File this report with its folder of evidence. Audit again whenever the model, the prompt "
        "or the applicants change."
    ]


def _after_analysis(result: Analysis) -> list[str]:
    verdict = result.verdicts["behaviour"]
    if verdict.verdict == "inconclusive":
        return [f"Do not count these records as passed: {verdict.advice}."]
    is_a_gap = verdict.verdict == "flag" and verdict.cause != "decision"
    steps = ["Find out why these groups fare differently."] if is_a_gap else []
    if verdict.advice:
        steps.append(f"{verdict.advice[0].upper()}{verdict.advice[1:]}.")
    return steps


def _after_audit(result: Result, words: dict[str, str]) -> list[str]:
    steps, manifest = [], result.manifest
    remedies = "Weigh the remedies in the full report."
    if result.mitigation is None:
        remedies = (
            "Ask for a further audit that tests possible remedies: its stage is “mitigation”."
        )
    if not manifest.has_weights:
        remedies = (
            f"Try withholding the {manifest.scenario.cue_word} from the system, or changing its "
            "instructions. Then audit it again."
        )
    flagged = [stage for stage in STAGES if words.get(stage.name) == "flag"]
    steps += [stage.on_flag for stage in flagged if stage.on_flag]
    if (words["behaviour"], words["steering"]) == ("pass", "flag"):
        steps.insert(
            0, "Do not count the system as passed: its answers are even, but its inside is not."
        )
    if "flag" in (words["behaviour"], words["steering"]):
        steps.append(remedies)
    for stage in STAGES:
        if stage.gates and words.get(stage.name) == "inconclusive":
            how = result.verdicts[stage.name].advice
            if not how and manifest.preset.name == "quick":
                how = "a full audit (--preset standard) tests it further"
            title = (stage.plain_title or stage.title).lower()
            steps.append(f"Do not count {title} as passed: {how or 'see above why'}.")
    if not steps and words["steering"] == "not_assessed":
        steps.append(
            "Test the internals too, with the weights at hand: even answers can hide a signal."
        )
    return steps
