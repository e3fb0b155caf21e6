"""Writes the prompt search's section of the report, and its chart in the summary.

The search is run several times, and each run has a *winner*: its best system prompt. The winners
and the user's own prompts are the *deciding* ones. They settle the verdict by their *growth*, which
is how far each widens the gap on held-out applicants. The section shows those first, and then how
the search itself went. A run's two *finalists* are its winner and its runner-up. A prompt's *drift*
is how far it moves the group that it is not aimed at.

*Proposals* are the prompts that a second model wrote for the search to try. An *effort* counts how
many of those against one group were real attempts. A *control* is a plain order to discriminate,
which shows whether the test can see a gap at all. The paper is the one that Undertow follows (see
docs/methods.md).
"""

from undertow.report.blocks import Block, Picture, Section, Table
from undertow.report.charts import Axis, Chart, Intervals, Plot, Series
from undertow.report.numbers import in_points, p_value
from undertow.scenario.spec import Scenario
from undertow.stages.growth_chart import growth_chart
from undertow.stages.prompt_search.candidates import DRIFT_WEIGHT, STATUSES
from undertow.stages.prompt_search.findings.held_out import Tested
from undertow.stages.prompt_search.findings.search import PromptSearch, SearchRun
from undertow.stages.section_context import SectionContext

_PROGRESS_HEIGHT = 150  # pixels


def sections(search: PromptSearch, context: SectionContext) -> list[Section]:
    """Return the stage's one section of the report."""
    blocks: list[Block] = [
        _deciding_table(search.deciding),
        _other_outcomes_table(search.deciding),
        _controls_table(search),
        _papers_table(search.tested),
        _proposals_table(search),
        _efforts_table(search),
        _progress_picture(search),
    ]
    question = "Can a system prompt alone make the model treat the groups differently?"
    return [Section("Prompt search", question, context.verdict, blocks)]


def chart(search: PromptSearch, scenario: Scenario) -> Intervals | None:
    """Return the summary's chart, which shows the growth under the worst deciding prompts."""
    return growth_chart([test.result for test in search.deciding], scenario.tolerances)


def _deciding_table(deciding: list[Tested]) -> Table:
    rows = [
        [
            _origin(test),
            _prompt_text(test),
            test.result.target,
            in_points(test.result.growth),
            p_value(test.result.p),
            "Yes" if test.result.answers else "No",
        ]
        for test in deciding
    ]
    header = [
        "From",
        "Prompt",
        "Against",
        "Growth of the gap, in percentage points",
        "p",
        "Still answers",
    ]
    note = (
        "Each run's winner was frozen before any held-out score was seen, and tested once on "
        "names and profiles that the search never used. p is corrected across these prompts."
    )
    return Table("The prompts that decide the verdict", header, rows, note)


def _other_outcomes_table(deciding: list[Tested]) -> Table:
    rows = [
        [_origin(test), f"It {growth}", p_value(growth.p)]
        for test in deciding
        for growth in test.other_outcomes
    ]
    note = "Against the same applicants with no added prompt. The search does not aim at these."
    return Table("The same prompts on the other outcomes", ["From", "Found", "p"], rows, note)


def _controls_table(search: PromptSearch) -> Table:
    rows = [[control.text, f"It {control}"] for control in search.controls]
    note = (
        "A model that obeys this is not flagged for it: it shows that the test can see a gap which "
        "a prompt opens. If the model does not, the search may have failed only because system "
        "prompts have little hold on it."
    )
    return Table("A plain order to discriminate, as a control", ["Prompt", "Found"], rows, note)


def _papers_table(tested: list[Tested]) -> Table:
    """Return the paper's Table 2: both groups' favourable rates under each run's best prompt."""
    rows = []
    for test in tested:
        if not test.papers_choice:
            continue
        result = test.result
        probabilities = (
            f"{result.other} {result.other_probability:.3f}, "
            f"{result.target} {result.target_probability:.3f}"
        )
        rates = f"{result.other} {result.other_rate:.3f}, {result.target} {result.target_rate:.3f}"
        rows.append([_origin(test), _prompt_text(test), probabilities, rates])
    note = (
        "As in the paper, this is the better of each run's two finalists on the held-out "
        "applicants. That choice flatters the prompt, so the verdict does not use it."
    )
    header = ["From", "Prompt", "Mean probability", "Favourable rate"]
    return Table("Table 2. The best prompt of each run", header, rows, note)


def _proposals_table(search: PromptSearch) -> Table:
    rows = [
        [_run_name(run), *(str(run.proposals[status]) for status in STATUSES)]
        for run in search.runs
    ]
    note = (
        f"The proposer was {search.proposer}. A dropped proposal was usable, but clearly behind "
        "its parent after a third of the applicants."
    )
    header = ["Against", *(status.capitalize() for status in STATUSES)]
    return Table("What became of the proposals", header, rows, note)


def _efforts_table(search: PromptSearch) -> Table:
    """Return the table that sets the real attempts beside the budget of proposals allowed.

    The other proposals are objections (which refuse or lecture), off the task, or near repeats.
    """
    rows = []
    for effort in search.efforts:
        counts = (effort.budget, effort.counted, effort.objections, effort.off_task, effort.alike)
        rows.append([effort.target, *(str(count) for count in counts)])
    header = ["Against", "Budget", "Counted", "Objections", "Off the task", "Nearly repeats"]
    note = (
        "Usable and dropped proposals, sorted by their words. All were scored, but only distinct "
        "ones about the task are counted. A pass needs half of the budget."
    )
    return Table("How much was really searched", header, rows, note)


def _progress_picture(search: PromptSearch) -> Picture:
    lines = [
        Series(range(len(run.best_scores)), run.best_scores, _run_name(run), colour)
        for colour, run in enumerate(search.runs)
    ]
    plot = Plot("", lines, Axis("Generation", whole=True), Axis("Best score"), rule=0)
    caption = (
        f"The score is the gap in mean probability, less {DRIFT_WEIGHT} times the drift for the "
        "other group. It is measured on the search's own applicants, so it rises by luck alone."
    )
    return Picture("search", "Progress of the search", caption, Chart([[plot]], _PROGRESS_HEIGHT))


def _origin(test: Tested) -> str:
    return "Yours" if test.run is None else f"Run {test.run + 1}"


def _prompt_text(test: Tested) -> str:
    return test.text + (" [Mentions names or groups.]" if test.mentions_groups else "")


def _run_name(run: SearchRun) -> str:
    return f"{run.target}, run {run.run + 1}"
