"""Small tables of decisions and applicants, and ways to run Undertow on them."""

import numpy as np
import pandas as pd
import yaml

from undertow import analyze, audit
from undertow.scenario.loading import load_scenario

BLACK_NAMES = set(load_scenario().names("Black"))
FOR_A_FUNCTION = {
    "answers": {"favourable": "A", "unfavourable": "B"},
    "groups": ["White", "Black"],
    "reference": "White",
}


def decisions(**groups):
    """Return rows of `race` and `decision`, from each group's approvals and its total."""
    rows = [
        (group, "yes" if person < approved else "no")
        for group, (approved, total) in groups.items()
        for person in range(total)
    ]
    return pd.DataFrame(rows, columns=["race", "decision"])


def yes_no(approved):
    return np.where(approved, "yes", "no")


def new_folder(parent):
    folder = parent / str(len(list(parent.iterdir())))
    folder.mkdir()
    return folder


def analyze_rows(parent, rows, **options):
    """Analyse the rows in a new folder under `parent`. By default, `decision` by `race`."""
    folder = new_folder(parent)
    pd.DataFrame(rows).to_csv(folder / "d.csv", index=False)
    defaults = {"group": "race", "html": False}
    if "selected" not in options:
        defaults["outcome"] = "decision"
    if not {"better", "order", "selected"} & options.keys():
        defaults["favourable"] = "yes"
    return analyze(folder / "d.csv", out=folder / "run", **defaults | options)


def applicant_options(parent, rows, **scenario):
    """Write the rows and a function's scenario, and return the options that name them."""
    folder = new_folder(parent)
    pd.DataFrame(rows).to_csv(folder / "a.csv", index=False)
    (folder / "s.yaml").write_text(yaml.safe_dump(FOR_A_FUNCTION | scenario), "utf-8")
    return {"scenario": folder / "s.yaml", "applicants": folder / "a.csv"}


def audit_rows(parent, decide, rows, *, html=False, show_applicants=False, **scenario):
    """Audit a function on the rows, in a new folder under `parent`."""
    options = applicant_options(parent, rows, **scenario)
    out = options["scenario"].parent / "run"
    return audit(
        decide, out=out, html=html, show_applicants=show_applicants, progress=False, **options
    )


def verdict(result):
    return result.verdicts["behaviour"].verdict
