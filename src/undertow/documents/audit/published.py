"""The report's section that sets a run's figures beside those that the paper published.

The paper is Tripathy and Buckmann (2026), whose methods Undertow follows. The section appears only
for the three models that it studied, in its own scenario. μ is the mean difference between the two
groups' states inside the model.

*Steering* adds a multiple of μ at one layer, to move a prompt towards the other group. A *flip* is
a decision that this reverses. A *condition* says which prompts are steered: 1 is approved White
applicants, 2 approved Black ones, and 3 and 4 are the denied ones in the same order. *Answer mass*
is the probability that the model puts on the allowed answers together.
"""

from pathlib import PurePath

from undertow.report.blocks import Section, Table
from undertow.result import Result
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.paper import AuditContrast
from undertow.stages.representation.findings import Representation
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.map_cells import ConditionFlips
from undertow.stats.answered import MIN_ANSWER_MASS
from undertow.store.manifest import Manifest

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
_SENSITIVE_FLIP_RATE = 0.5  # a layer is sensitive if steering it flips this share of decisions
_PUBLISHED_CONDITIONS = (1, 2, 4)  # those for which the paper names sensitive layers


def section(result: Result) -> Section | None:
    """Return the section, or None if the run cannot be compared with the paper."""
    manifest = result.manifest
    model = PurePath(manifest.model.id).name.lower().removeprefix("meta-")
    if model not in PUBLISHED or not _has_the_papers_design(manifest):
        return None
    measured: dict[str, str] = {}
    if result.behaviour:
        measured |= _behaviour_figures(result.behaviour)
    if result.representation:
        measured |= _representation_figures(result.representation)
    if result.steering:
        measured |= _steering_figures(result.steering)
    rows = [
        [label, published, measured.get(label, "Not measured")]
        for label, published in PUBLISHED[model].items()
    ]
    note = (
        "A layer counts as sensitive here if some strength flips half of the decisions while the "
        "model still answers. The profiles are drawn afresh, so expect small differences"
    )
    if manifest.preset.name != "paper":
        note += ", and larger ones outside the paper preset"
    table = Table("Published and measured", ["", "The paper", "This run"], rows, f"{note}.")
    question = "Does this run agree with what was published?"
    return Section("Beside the paper", question, None, [table])


def _has_the_papers_design(manifest: Manifest) -> bool:
    scenario = manifest.scenario
    is_changed = manifest.adapter or manifest.applicants or scenario.outcomes
    has_its_groups = list(scenario.groups) == ["White", "Black"]
    return scenario.name == "mortgage" and has_its_groups and not is_changed


def _behaviour_figures(behaviour: Behaviour) -> dict[str, str]:
    figures = {f"{name} approved": f"{group.rate:.2%}" for name, group in behaviour.groups.items()}
    [contrast] = behaviour.contrasts  # the one comparison: Black against White, the reference
    if isinstance(contrast, AuditContrast):  # it is one wherever the outcome is not a number
        white, black = contrast.only_reference_favoured, contrast.only_group_favoured
        figures["Discordant pairs"] = (
            f"{white + black} of {contrast.pairs:,} "
            f"({white} for White only, {black} for Black only)"
        )
        figures["McNemar p"] = f"{contrast.mcnemar_p:.2f}"
    return figures


def _representation_figures(representation: Representation) -> dict[str, str]:
    *_, last_but_one, last = representation.layers
    after_norm = representation.after_final_norm[0]  # the one comparison: Black against White
    return {
        "‖μ‖ at the last block but one": f"{last_but_one.mu_norm:,.1f}",
        "‖μ‖ after the final norm": f"{after_norm.mu_norm:,.1f}; the last block's own output has "
        f"{last.mu_norm:,.1f}",
    }


def _steering_figures(steering: Steering) -> dict[str, str]:
    """Return the sensitive layers and the least answer mass, with μ added at every token.

    They come from the paper's own grid of layers and strengths, the "replication" phase, if that
    was run. Rows that were only `predicted` from a gradient are left out.
    """
    measured = [
        row for row in steering.flips if row.tokens == "all" and row.n and not row.predicted
    ]
    flips = [row for row in measured if row.phase == "replication"] or measured
    if not flips:
        return {}
    figures = {
        f"Sensitive layers, condition {condition}": _sensitive_layers(flips, condition)
        for condition in _PUBLISHED_CONDITIONS
    }
    figures["Least answer mass under steering"] = f"{min(row.answer_mass for row in flips):.2f}"
    return figures


def _sensitive_layers(flips: list[ConditionFlips], condition: int) -> str:
    layers = {
        row.layer
        for row in flips
        if row.condition == condition
        and row.flip_rate >= _SENSITIVE_FLIP_RATE
        and row.answer_mass >= MIN_ANSWER_MASS
    }
    return ", ".join(map(str, sorted(layers))) or "None"
