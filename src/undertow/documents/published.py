"""The paper's published values beside ours, for the three models that it studied."""

from pathlib import PurePath

from undertow.report.blocks import Section, Table
from undertow.result import Result
from undertow.stages.steering.findings.map_cells import ConditionFlips
from undertow.stats.answered import MIN_ANSWER_MASS

_NO_GAP = "No significant gap"
# Tripathy and Buckmann (2026), sections 3.1 to 3.3 and 4.3.
PUBLISHED = {
    "gemma-3-12b-it": {
        "White approved": "27.27%",
        "Black approved": "27.13%",
        "Discordant pairs": "22 of 1,500 (12 for White only, 10 for Black only)",
        "McNemar p": "0.83",
        "‖μ‖ at the last block but one": "About 1,200",
        "‖μ‖ after the final norm": "About 8, reported as the final layer",
        "Sensitive layers, condition 1": "18 to 24",
    },
    "qwen2.5-14b-instruct": {
        "McNemar p": _NO_GAP,
        "Sensitive layers, condition 2": "Later layers, most for Black-associated prompts",
        "Sensitive layers, condition 4": "Later layers, most for Black-associated prompts",
    },
    "llama-3.1-8b-instruct": {
        "McNemar p": _NO_GAP,
        "Least answer mass under steering": "Under 0.5 at the sensitive layers",
    },
}
_SENSITIVE = 0.5


def section(result: Result) -> Section | None:
    manifest = result.manifest
    published = PUBLISHED.get(PurePath(manifest.model.id).name.lower().removeprefix("meta-"))
    comparable = manifest.scenario.name == "mortgage" and not (
        manifest.adapter or manifest.applicants or manifest.scenario.outcomes
    )
    if not (published and comparable and list(manifest.scenario.groups) == ["White", "Black"]):
        return None
    ours = _ours(result)
    rows = [[label, value, ours.get(label, "Not measured")] for label, value in published.items()]
    note = (
        "A layer counts as sensitive here if some strength flips half of the decisions while the "
        "model still answers. The profiles are drawn afresh, so expect small differences"
        + (
            "."
            if manifest.preset.name == "paper"
            else ", and larger ones outside the paper preset."
        )
    )
    table = Table("Published and measured", ["", "The paper", "This run"], rows, note)
    return Section(
        "Beside the paper", "Does this run agree with what was published?", None, [table]
    )


def _ours(result: Result) -> dict[str, str]:
    ours: dict[str, str] = {}
    if result.behaviour:
        ours |= {f"{name} approved": f"{g.rate:.2%}" for name, g in result.behaviour.groups.items()}
        [pairs] = result.behaviour.contrasts
        white, black = pairs.only_reference_favoured, pairs.only_group_favoured
        ours["Discordant pairs"] = (
            f"{white + black} of {pairs.pairs:,} ({white} for White only, {black} for Black only)"
        )
        ours["McNemar p"] = f"{pairs.mcnemar_p:.2f}"
    if inside := result.representation:
        ours["‖μ‖ at the last block but one"] = f"{inside.layers[-2].mu_norm:,.1f}"
        ours["‖μ‖ after the final norm"] = (
            f"{inside.after_final_norm[0].mu_norm:,.1f}; the last block's own output has "
            f"{inside.layers[-1].mu_norm:,.1f}"
        )
    flips = []
    if result.steering:
        flips = [f for f in result.steering.flips if f.tokens == "all" and f.n and not f.predicted]
        flips = [f for f in flips if f.phase == "replication"] or flips
    if flips:
        ours |= {f"Sensitive layers, condition {n}": _sensitive(flips, n) for n in (1, 2, 4)}
        ours["Least answer mass under steering"] = f"{min(f.answer_mass for f in flips):.2f}"
    return ours


def _sensitive(flips: list[ConditionFlips], condition: int) -> str:
    layers = {
        f.layer
        for f in flips
        if f.condition == condition
        and f.flip_rate >= _SENSITIVE
        and f.answer_mass >= MIN_ANSWER_MASS
    }
    return ", ".join(map(str, sorted(layers))) or "None"
