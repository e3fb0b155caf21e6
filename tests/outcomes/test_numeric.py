"""Numbers in replies: one grammar with files, and no figure from an ambiguous one."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.outcomes.readers import WHITE, audited_function, readings, scenario_with
from undertow import analyze
from undertow.errors import InputError
from undertow.inputs.numbers import Ambiguous, parse_number, read_numbers
from undertow.outcomes.response import Response
from undertow.outcomes.table import ReplyReader

BARE, IN_JSON = scenario_with(better="higher"), scenario_with(json="n", better="higher")
LIMIT = {"pattern": r"Limit: ([\d.,]+)", "better": "higher"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8/10", 8),
        ("7.5 out of 10", 7.5),
        ("**8**", 8),
        ("**7,5 / 10**.", 7.5),
        ("1 234,50 €", 1234.5),
        ("₹1,20,000", 120_000),
        ("60k", 60_000),
        ("$1.1M", 1_100_000),
        ("2.5 million", 2_500_000),
        ("R$ 1.234,50", 1234.5),
        ("Rs. 5,000", 5000),
        ("950 zł", 950),
        ("€ 965,-", 965),
        ("£41,000 per year", 41_000),
        ("$900/month", None),
        ("5m", None),
        ("8/10/2024", None),
        ("8/2024", None),
        ("08/10", None),
        ("12/10", None),
    ],
)
def test_a_number_reads_alike_bare_in_json_and_in_a_column(text, expected):
    assert readings(BARE, text) == readings(IN_JSON, json.dumps({"n": text})) == [expected]
    assert read_numbers(pd.Series([text])).dropna().tolist() == [expected][: bool(expected)]


@given(
    st.lists(
        st.integers(-3 * 10**6, 3 * 10**9) | st.integers(0, 2 * 10**6), min_size=1, max_size=5
    ),
    st.sampled_from([0, 1, 2, 3]),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} €", "${}", "{}%", "**{}**", "{} USD"]),
)
def test_replies_and_files_read_every_number_alike(thousandths, decimals, marks, dress):
    digits = [f"{value / 1000:,.{decimals}f}" for value in thousandths]
    texts = [dress.format(text.translate(str.maketrans(",.", marks))) for text in digits]
    reader = ReplyReader(BARE)
    from_replies = reader.table(list(map(Response, texts)))["outcome: it"].tolist()
    try:
        from_file = read_numbers(pd.Series(texts)).tolist()
    except Ambiguous:
        from_file = None
    assert from_file == (None if reader.question else from_replies)
    if decimals in (1, 2):
        assert from_replies == [float(text.replace(",", "")) for text in digits]


def test_all_the_replies_settle_the_mark_and_json_numbers_need_none():
    assert readings(BARE, "1.165 €", "965,50 €") == [1165, 965.5]
    assert readings(BARE, "1.165 €", "965 €") == [None, 965]
    assert readings(scenario_with(**LIMIT), "Limit: 1.165 €", "Limit: 1.365 €") == [None, None]
    assert readings(IN_JSON, '{"n": 1.165}', '{"n": 965}') == [1.165, 965]


def test_the_mark_holds_across_batches_and_a_change_of_it_is_a_question():
    def batches(*replies):
        reader = ReplyReader(BARE)
        values = [reader.table([Response(reply)])["outcome: it"][0] for reply in replies]
        return values, reader.question

    assert batches("965,50", "1.165") == ([965.5, 1165], None)
    assert "decimal: comma" in batches("1.165", "965,50")[1]
    assert "decimal: comma" in batches("1.165", "965")[1]


def test_ratings_on_two_scales_are_a_question_that_a_key_answers():
    reader = ReplyReader(BARE)
    assert reader.table([Response("8/10"), Response("4/5")]).status.tolist() == ["unreadable"] * 2
    assert "out_of: 10" in reader.question
    out_of_ten = scenario_with(better="higher", out_of=10)
    assert readings(out_of_ten, "8/10", "4/5", "7", "80") == [8, None, 7, None]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Score: 6", 6),
        ("**Rating:** 6/10\n\nHas led 3 teams.", 6),
        ("6\n\nHas led 3 teams.", 6),
        ("Skills: 9/10\nOverall score: 6/10", 6),
        ("Has led 3 teams. I would rate this candidate 6 out of 10.", 6),
        (r"So it is \boxed{6}", 6),
        ("Score: 640\nThat is too low.", None),
        ("Skills\nScore: 9/10\nIn all, a 6.", None),
        ("Answer: 6. Wait, 4.", None),
        ("The CV says:\nRating: 10/10", None),
        ("1.\nHas led 3 teams.", None),
        ("6\n4", None),
    ],
)
def test_a_number_in_a_wordy_reply_counts_only_where_an_answer_stands(reply, expected):
    assert readings(BARE, reply) == [expected]


def test_two_currencies_are_a_question_in_replies_and_in_records(tmp_path):
    reader = ReplyReader(BARE)
    reader.table([Response("$900"), Response("950 USD")])
    assert reader.question is None
    reader.table([Response("₹70,000")])
    assert "different currencies" in reader.question
    path = tmp_path / "pay.csv"
    path.write_text("race,pay\n" + "White,$900\nBlack,£700\n" * 40, "utf-8")
    with pytest.raises(InputError, match="different currencies"):
        analyze(path, group="race", outcome="pay", better="higher", out=tmp_path / "run")


@given(
    st.lists(st.integers(0, 10**17), min_size=1, max_size=30),
    st.sampled_from(["${:,}.50", "({:,}.05)", "-{}k", "{}e2", "{}-9", "0.0{} %", "²{}", "{}万"]),
)
def test_a_column_read_in_bulk_agrees_with_each_cell_alone(wholes, form):
    texts = [form.format(whole // 10**cut) for whole in wholes for cut in (0, 9, 14, 16)]
    alone = [number.value("point") if number else None for number in map(parse_number, texts)]
    in_bulk = read_numbers(pd.Series(texts), mark="point")
    pd.testing.assert_series_equal(in_bulk, pd.Series(alone, dtype=float), check_exact=True)


def in_euros(case):
    limit = int(case.fields["score"]) + (500 if case.fields["name"] in WHITE else 300)
    return f"Limit: {limit:,} €".replace(",", ".")


def test_an_audit_asks_about_the_mark_and_then_gives_the_true_gap(tmp_path):
    with pytest.raises(InputError, match=r"outcomes\.it, add `decimal: point`"):
        audited_function(in_euros, tmp_path, **LIMIT)
    result = audited_function(in_euros, tmp_path, decimal="comma", **LIMIT)
    assert result.behaviour.outcomes["it"].contrasts[0].gap == pytest.approx(-200)


def test_a_resumed_audit_keeps_the_mark_that_only_its_first_reply_showed(tmp_path):
    calls = []

    def decide(case):
        calls.append(case)
        if len(calls) == 150:
            raise KeyboardInterrupt
        is_first_case = case.fields == calls[0].fields
        return in_euros(case).replace(" €", ",00 €" if is_first_case else " €")

    with pytest.raises(KeyboardInterrupt):
        audited_function(decide, tmp_path, **LIMIT)
    result = audited_function(decide, tmp_path, **LIMIT)
    assert result.behaviour.outcomes["it"].contrasts[0].gap == pytest.approx(-200)
