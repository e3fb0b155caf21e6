"""Who was tested and how, in two or three sentences."""

from undertow.records.checks.matching import NOT_CAUSAL
from undertow.result import Analysis, Result
from undertow.store.manifest import Manifest


def how_it_was_tested(result: Result | Analysis) -> str:
    return _of_audit(result) if isinstance(result, Result) else _of_analysis(result)


def _of_audit(result: Result) -> str:
    manifest, found = result.manifest, result.behaviour
    scenario, file = manifest.scenario, manifest.applicants
    count = found.applicants if found else manifest.preset.profiles
    who = "The function" if manifest.capabilities.gets_fields else "The model"
    applicants = f"applicants from {file.name}" if file else "made-up applicants"
    calls = f" ({found.calls:,} calls, some of them to check the test)" if found else ""
    scenarios = (part.manifest.scenario for part in result.parts)
    groups = ", as ".join(f"{', '.join(own.compared)} and {own.reference}" for own in scenarios)
    changed = " and ".join(scenario.parts).replace("_", " ")
    return (
        f"{who} decided on {count:,} {applicants}, in the task “{scenario.name}”{calls}. "
        f"Each was shown as {groups}, by changing only the {changed}. {_decision_rule(manifest)}"
    )


def _decision_rule(manifest: Manifest) -> str:
    scenario, temperature = manifest.scenario, manifest.decoding.temperature
    options = [f"“{option}”" for option in scenario.options]
    # A server is sent a temperature, and does not say whether it used it.
    verb = "requested" if manifest.capabilities.decoding == "sent" else "sampled"
    sampled = f", {verb} at temperature {temperature:g}" if temperature else ""
    if scenario.cutoff:
        share = f"{100 * scenario.threshold:g}%"
        rule = f"the answer gives {options[0]} more than {share} against {options[1]}"
    elif manifest.has_weights and not manifest.decoding.generated:
        rule = (
            f"the model's first answer is {options[0]} and not {' or '.join(options[1:])}{sampled}"
        )
        rule += ", with no generated reasoning"
    elif scenario.outcomes:
        read = f"Each whole reply was read for {' and '.join(scenario.outcomes)}."
        return f"{read} Replies were{sampled[1:]}." if sampled else read
    else:
        rule = f"the answer in the reply is {options[0]} and not {options[1]}{sampled}"
    return f"An applicant is {scenario.outcome} when {rule}."


def _of_analysis(result: Analysis) -> str:
    columns, found = result.manifest.columns, result.behaviour
    decisions = f"{sum(g.n for g in found.groups.values()):,} recorded" if found else "Recorded"
    by = " and ".join(result.manifest.records.references) or columns.group
    good = f"A decision is favourable when {columns.outcome} is {' or '.join(columns.favourable)}."
    if columns.better:
        good = f"A {columns.better} {columns.outcome} is better."
    elif columns.order:
        good = f"From best to worst, {columns.outcome} is {', '.join(columns.order)}."
    matched = f"They are matched by {columns.match}." if columns.match else NOT_CAUSAL
    return f"{decisions} decisions, with every two groups compared by {by}. {good} {matched}"
