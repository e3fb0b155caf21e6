"""summary.pdf, and the words that it shares with the page and the terminal."""

import html
import re
import unicodedata
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from pypdfium2 import PdfDocument

from undertow import analyze, audit, compare, open_run
from undertow.documents import summary
from undertow.documents.overview import overview_of
from undertow.documents.terminal import print_summary
from undertow.planted.functions import PlantedFunction, write_scenario
from undertow.planted.rules import LENDERS, Lender, penalty
from undertow.report import glyphs, native
from undertow.store.manifest_file import write_manifest


@pytest.fixture(autouse=True)
def only_the_summarys_charts(monkeypatch):
    monkeypatch.setattr("undertow.report.page.as_svg", lambda chart: "<svg/>")
    monkeypatch.setattr("undertow.report.page.as_png", lambda svg: b"")


def squeezed(text):
    """Lines break in other places in each medium, and a PDF joins some letters."""
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def read(result):
    pages = PdfDocument(result.summary.read_bytes())
    assert len(pages) <= 2
    return squeezed("".join(page.get_textpage().get_text_range() for page in pages))


@pytest.fixture
def run(tmp_path):
    def go(lender, out="run", **options):
        lender = LENDERS[lender] if isinstance(lender, str) else lender
        scenario = write_scenario(lender, tmp_path / "s.yaml", margins=True)
        function = PlantedFunction(lender, 1000, name_sd=0, margins=True)
        return audit(function, scenario=scenario, out=tmp_path / out, progress=False, **options)

    return go


def test_the_summary_the_page_and_the_terminal_say_the_same(run, capsys, monkeypatch):
    result = run("ten points")
    monkeypatch.setenv("COLUMNS", "1000")
    print_summary(result)
    overview, black = overview_of(result), result.behaviour.groups["Black"]
    shown = [read(result), capsys.readouterr().out, html.unescape(result.report.read_text("utf-8"))]
    expected = [
        overview.date,
        overview.introduction.method,
        result.verdicts["behaviour"].reason,
        f"{black.favourable} of {black.n} approved ({black.rate:.1%})",
        f"{black.impact_ratio:.3f}",
        "Equal treatment",
        "Do not rely on this system",
    ]
    for text in map(squeezed, shown):
        assert [words for words in expected if squeezed(words) not in text] == []
    assert all(part in shown[0] for part in ("Whatwasnottested", "Signature", "Impactratio:"))
    assert "approvedwhensampled,inpercentagepoints" in shown[0]  # the chart's axis
    assert not re.search(r"logit|margin|steering|α", shown[0], re.IGNORECASE)


def test_without_the_report_no_earlier_summary_is_left(run):
    result = run("ten points", html=False)
    assert (result.summary.exists(), result.report.exists()) == (False, False)


def analysed(tmp_path, groups, rows=40):
    table = pd.DataFrame(
        {"group": group, "decision": "yes" if row < rows / (2 + place) else "no"}
        for place, group in enumerate(groups)
        for row in range(rows)
    )
    table.to_csv(tmp_path / "#[a] $x.csv", index=False)
    options = {"group": "group", "outcome": "decision", "favourable": "yes"}
    return analyze(tmp_path / "#[a] $x.csv", out=tmp_path / "run", **options)


def test_users_text_stays_text_in_any_script(tmp_path):
    groups = ['#read("/etc/passwd")', "*$x^2$* <b>\\", "Ελληνίδες", "Русские"]
    exotic = ["日本人", "한국인", "ไทย"]  # for which a machine may have no font
    text = read(analysed(tmp_path, [*groups, *exotic]))
    spelt = re.sub(r"⟨U\+(\w+)⟩", lambda number: chr(int(number[1], 16)), text)
    assert [group for group in [*groups, "#[a] $x.csv"] if squeezed(group) not in text] == []
    assert [group for group in exotic if group not in spelt] == []
    assert ("hasnofont" in text) == (spelt != text)


def test_a_letter_with_no_font_is_given_by_its_number(monkeypatch):
    monkeypatch.setattr(glyphs, "_has_font", partial(native.has_font, system_fonts=False))
    assert glyphs.legible("é Ж 한") == "é Ж ⟨U+D55C⟩"


def test_the_longest_audit_still_fits_two_pages(tmp_path, monkeypatch):
    result = analysed(tmp_path, ["a", "b"])
    overview, wide = overview_of(result), "W" * 11 + " "
    finding = replace(overview.findings[0], title=wide * 4, sentence=wide * 300)
    introduction = replace(
        overview.introduction,
        system=wide * 50,
        method=wide * 300,
        notes=[wide * 100] * 50,
        groups=[
            replace(overview.introduction.groups[1], group=f"{n} {wide * 9}") for n in range(64)
        ],
    )
    longest = replace(
        overview,
        introduction=introduction,
        findings=[finding] * 10,
        next_steps=[wide * 100] * 10,
    )
    monkeypatch.setattr(summary, "overview_of", lambda _: longest)
    monkeypatch.setattr(summary, "_drawn", lambda _: None)
    result.summary.write_bytes(summary.summary_of(result))
    assert all(part in read(result) for part in ("moregroups", "Signature"))


def test_dated_runs_of_one_system_give_a_trend(run, tmp_path):
    paths = []
    for month, logits in ((3, 1.5), (1, 0.0), (2, 0.0)):
        result = run(Lender(penalty(logits), "flag"), f"m{month}", profiles=96, html=False)
        dated = result.manifest.model_copy(update={"created": f"2026-0{month}-01T09:00:00+00:00"})
        write_manifest(result.path, dated)
        paths.append(result.path)
    found = compare(*paths, out=tmp_path / "all")
    [trend] = found.trends
    points = trend.points
    assert [point.run for point in points] == ["B", "C", "A"]
    assert [[change.clear for change in point.changes] for point in points] == [[], [False], [True]]
    assert points[-1].gaps["Black"] == open_run(paths[0]).behaviour.contrasts[0].estimate
    assert (trend.tolerance, "2026-02-01 (C)" in found.report.read_text("utf-8")) == (
        0.02,
        True,
    )
    other = analysed(tmp_path, ["White", "Black"])
    assert compare(paths[0], other.path, out=tmp_path / "two").trends == []


def test_a_trend_follows_a_price_too(run, tmp_path):
    paths = [
        run(kind, kind, profiles=96, html=False).path for kind in ("status and rate", "dearer")
    ]
    found = compare(*paths, out=tmp_path / "both")
    *cuts, price = found.trends
    assert [trend.points[1].changes[0].clear for trend in cuts] == [False, False]
    assert price.points[1].changes[0].change.value == pytest.approx(0.4, abs=0.02)
    assert f"Gap in {price.measure}" in found.report.read_text("utf-8")


def test_a_flag_that_the_rates_do_not_show_is_explained_and_a_price_has_its_gap(run):
    assert squeezed("The flag rests on one segment") in read(run("one county", "segment"))
    result = run("dearer", "price")
    gap = result.behaviour.ruling.test.gap
    assert f"apr:{gap.value:+.2f}({gap.low:+.2f}to{gap.high:+.2f})" in read(result)
