"""Which of a run's evidence bears on which legal duty, for the kind of decision that it tested."""

from dataclasses import dataclass
from typing import cast

from undertow.documents.legal.bases import Basis, bases_of, bases_of_scenario
from undertow.documents.legal.laws import CHECKED, HEADINGS, Design, Duty, LegalSource
from undertow.documents.titles import plain_title
from undertow.inputs.header import column_key
from undertow.inputs.yaml_file import read_yaml
from undertow.records import hmda
from undertow.report.blocks import Block, Marked, Table
from undertow.result import Analysis, Result
from undertow.scenario.builtin import SCENARIOS
from undertow.scenario.spec import Domain
from undertow.stages import STAGES
from undertow.store.manifest import Manifest, RecordsManifest

_HMDA_GROUPS = {"derived_race", "derived_ethnicity", "derived_sex"}
_NEEDS = {
    "matched": "None: it needs applicants who are alike but for their group.",
    "recorded": "None: it needs decisions on real applicants, and these are matched tests.",
}


@dataclass(frozen=True)
class _Tested:
    """One way in which a run divided people into groups."""

    groups: str  # as a reader would know them
    bases: frozenset[Basis]
    design: Design
    stages: tuple[str, ...]  # those that finished for it


def blocks(result: Result | Analysis) -> list[Block]:
    """A paragraph on what the tables are, then one for each body of law that may apply."""
    domain, tested = _domain(result.manifest), _tested(result)
    tables = [
        Table(
            heading.title,
            ["Source", "Duty", "Evidence here"],
            [
                [_cited(duty.source), duty.text, _evidence(duty, tested)]
                for duty in heading.duties
                if domain is None or duty.only_in in (None, domain)
            ],
        )
        for heading in HEADINGS
        if domain is None or domain in heading.domains
    ]
    return [_introduction(result, domain), *tables]


def _introduction(result: Result | Analysis, domain: Domain | None) -> str:
    if domain:
        which = f"for {domain} decisions"
    elif isinstance(result, Result):
        which = "for every kind of decision, since the scenario states no `domain`"
    else:
        which = "for every kind of decision, since the records do not show theirs"
    return (
        f"The tables below say which evidence bears on which duty, {which}. They certify nothing, "
        "are not legal advice, and leave out other laws that may apply. They were checked on "
        f"{CHECKED} against the texts dated in each row: check for later changes."
    )


def _domain(manifest: Manifest | RecordsManifest) -> Domain | None:
    if isinstance(manifest, RecordsManifest):
        labels = [label for own in manifest.records.counted_as.values() for label in own]
        has_hmda_group = _HMDA_GROUPS & set(map(column_key, _group_columns(manifest)))
        is_hmda = has_hmda_group or hmda.is_action(manifest.columns.outcome, labels)
        return "mortgage" if is_hmda else None
    if manifest.scenario.domain is None and manifest.scenario_source in SCENARIOS:
        # The run was made before the built-in scenarios stated theirs.
        return cast(Domain, read_yaml(SCENARIOS[manifest.scenario_source])["domain"])
    return manifest.scenario.domain


def _group_columns(manifest: RecordsManifest) -> list[str]:
    return list(manifest.records.references) or [manifest.columns.group]


def _tested(result: Result | Analysis) -> list[_Tested]:
    if isinstance(result, Result):
        return [
            _Tested(
                groups=", ".join(part.manifest.scenario.groups),
                bases=bases_of_scenario(part.manifest.scenario),
                design="matched",
                stages=part.manifest.stages,
            )
            for part in result.parts
        ]
    if result.behaviour is None:
        return []
    return [
        _Tested(
            groups=f"those in “{column}”",
            bases=bases_of([column], result.behaviour.impact_ratios[column].categories),
            design="matched" if result.manifest.columns.match else "recorded",
            stages=result.manifest.stages,
        )
        for column in _group_columns(result.manifest)
    ]


def _cited(source: LegalSource) -> Marked:
    """The address is written out, and is no link, so that it survives printing."""
    return Marked([(f"{source.citation}.\n{source.dated}.\n{source.address}", False)])


def _evidence(duty: Duty, tested: list[_Tested]) -> str:
    if not duty.stages:
        return "None: Undertow does not test this."
    if duty.design and any(own.design != duty.design for own in tested):
        return _NEEDS[duty.design]
    if not (run := [own for own in tested if set(own.stages) & set(duty.stages)]):
        return "None in this run."
    if duty.bases is None:
        return f"{_stages(duty, run)}."
    sentences = []
    for own in run:
        if covered := own.bases & duty.bases:
            sentences.append(f"By {_named(covered)}: {_stages(duty, [own])}.")
        elif not own.bases:
            sentences.append(
                f"Only if it covers these groups ({own.groups}): {_stages(duty, [own])}."
            )
    compared = frozenset().union(*(own.bases for own in run))
    if not sentences:
        return f"None: the groups were compared only by {_named(compared)}."
    if all(own.bases for own in run) and (untested := duty.bases - compared):
        sentences.append(f"Not tested: {_named(untested)}.")
    return " ".join(dict.fromkeys(sentences))


def _stages(duty: Duty, tested: list[_Tested]) -> str:
    done = {stage for own in tested for stage in own.stages}
    return ", ".join(plain_title(stage) for stage in STAGES if stage.name in done & {*duty.stages})


def _named(bases: frozenset[Basis]) -> str:
    return ", ".join(basis.value for basis in Basis if basis in bases)
