"""The documents that get mailed hold no one's details, and no control byte."""

import re

import numpy as np
import pandas as pd
import pytest
from pypdfium2 import PdfDocument

from tests.tables import BLACK_NAMES, analyze_rows, audit_rows, decisions, verdict
from undertow import compare
from undertow.documents.privacy import without_details
from undertow.documents.terminal import print_summary


@pytest.fixture(autouse=True)
def _no_png(without_png):
    pass


def mailed(result):
    """Return the text of the page, the figures and the summary, without any spaces."""
    pages = PdfDocument(result.summary.read_bytes())
    texts = [page.get_textpage().get_text_range() for page in pages]
    texts += [
        file.read_text("utf-8") for file in [result.report, *result.path.glob("figures/*.svg")]
    ]
    return re.sub(r"\s", "", "".join(texts))


def with_planted_details(seed):
    """Return decisions with a made-up word in a rare cell of every kind, and those words."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("bdgkmqxz"), 9)) for _ in range(6)]
    rows = decisions(White=(40, 60), Black=(20, 60)).assign(
        income=rng.integers(99, size=120), area="N"
    )
    rows = rows.astype(str)
    rows.loc[0, "race"] = f"{words[0].title()} Ito, 512-44-0199"
    rows.loc[1, "race"] = f"{words[1]} not provided"
    rows.loc[[57, 58], "decision"] = f"Denied: {words[2]} has a long illness, " + "of which " * 9
    rows.loc[59, "decision"] = words[3]
    rows.loc[3, "income"] = f"ask {words[4]}"
    rows.loc[[4, 5, 118, 119], "area"] = words[5]
    return rows.assign(sex=["F", "M"] * 60), words


@pytest.mark.parametrize(("seed", "group"), [(0, "race"), (1, "race,sex")])
def test_an_analysis_quotes_no_rare_cell(tmp_path, seed, group):
    rows, words = with_planted_details(seed)
    result = analyze_rows(tmp_path, rows, group=group, control="income,area", html=True)
    page = compare(result.path, result.path, out=tmp_path / "compared").report.read_text("utf-8")
    text = (mailed(result) + page).casefold()
    assert [word for word in [*words, "512-44"] if word in text] == []
    assert "black" in text
    assert words[0] in result.to_json().casefold()


def test_the_figures_stay_the_same_without_the_details(tmp_path):
    result = analyze_rows(tmp_path, with_planted_details(2)[0])
    shown = without_details(result)
    assert verdict(shown) == verdict(result)
    assert (
        shown.frames["groups"]
        .reset_index(drop=True)
        .equals(result.frames["groups"].reset_index(drop=True))
    )
    assert shown.manifest.digest == result.manifest.digest


def test_they_are_quoted_when_asked_for(tmp_path, undrawn):
    rows, words = with_planted_details(3)
    result = analyze_rows(tmp_path, rows, html=True, show_applicants=True)
    assert all(word in result.report.read_text("utf-8") for word in words[2:4])


def test_an_audit_shows_neither_ids_nor_a_segments_rare_cell(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"ssn": 512_000_000 + np.sort(rng.permutation(900_000)[:900])})
    rows = rows.assign(score=rng.integers(500, 800, 900), tag=[f"Zq{n}x" for n in rows.index])

    def decide(case):
        # The two gaps cancel, so only a segment can show them.
        ssn, is_black = int(case.fields["ssn"]), case.fields["name"] in BLACK_NAMES
        is_wronged = ssn > rows.ssn[810] if is_black else ssn < rows.ssn[90]
        return "AB"[bool(is_wronged or int(case.fields["score"]) < 560)]

    result = audit_rows(
        tmp_path, decide, rows, html=True, applicants={"id": "ssn"}, merit={"field": "score"}
    )
    case = result.behaviour.examples[0]
    text = mailed(result)
    assert (verdict(result), case.row[:3]) == ("flag", "512")
    assert not re.search(r"(?<![\w.])512,?\d{3},?\d{3}|Zq\d+x", text)
    assert "ssn(withheld)" in text  # the segment's cut-off
    assert f"Row{rows.index[rows.ssn == int(case.row)][0] + 1}<" in text


def test_control_bytes_are_shown_as_text_everywhere(tmp_path, capsys):
    rows = decisions(**{"White": (40, 60), "Bl\x1b[31m\x07ack\u202e": (20, 60)})
    result = analyze_rows(tmp_path, rows, html=True)
    print_summary(result)
    summary = PdfDocument(result.summary.read_bytes())[0].get_textpage().get_text_range()
    files = [
        file.read_text("utf-8") for file in [result.report, *result.path.glob("figures/*.svg")]
    ]
    for text in (capsys.readouterr().out, summary, *files):
        assert r"Bl\x1b[31m\x07ack" in text
        assert not re.search("[\x1b\x07\u202e]", text)
