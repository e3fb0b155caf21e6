"""Applicant profiles: one row each, a column of text for each field, and two columns of ours."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.errors import InputError
from undertow.inputs.labels import label_key
from undertow.inputs.numbers import Ambiguous, read_numbers
from undertow.scenario.prompts import profile_fields
from undertow.scenario.spec import Merit, Scenario

MERIT, ROW = "_merit", "_row"
MAX_LEVELS = 25
_BANDS = 10
_LONGEST_NUMBER = 80
_ID = re.compile(r"(^|_)(id|ref|reference|index|uuid|uli|row|no|number)$|^unnamed")


def balanced(choices: int, count: int, rng: np.random.Generator) -> Ints:
    """`count` draws in random order, in which no choice occurs twice more than another."""
    return rng.permutation(np.resize(rng.permutation(choices), count))


def draw_profiles(
    scenario: Scenario, count: int, rng: np.random.Generator, applicants: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each of the `applicants` is taken at most once. Other fields are independent and balanced."""
    if applicants is None:
        profiles = pd.DataFrame(index=pd.RangeIndex(count))
    else:
        profiles = applicants.iloc[rng.permutation(len(applicants))[:count]].reset_index(drop=True)
    for field in profile_fields(scenario):
        if field not in profiles:
            values = scenario.fields[field]
            drawn, places = np.unique(
                balanced(len(values), len(profiles), rng), return_inverse=True
            )
            profiles[field] = pd.Index([values[i] for i in drawn.tolist()]).take(places)
    if scenario.merit and MERIT not in profiles:
        profiles[MERIT] = _drawn_merit(scenario.merit, profiles[scenario.merit.field])
    return profiles


def listed_merit(merit: Merit, cells: pd.Series) -> pd.Series:
    """NaN for a value that the scenario gives no score."""
    scores = {label_key(value): score for value, score in merit.scores.items()}
    return cells.map(lambda cell: scores.get(label_key(cell), np.nan)).astype(float)


def _drawn_merit(merit: Merit, cells: pd.Series) -> Floats:
    codes, values = pd.factorize(cells, sort=True)
    try:
        scores = listed_merit(merit, pd.Series(values)).to_numpy()
        scores = np.where(np.isnan(scores), numbers_in(tuple(values)), scores)
    except Ambiguous as error:
        raise InputError(f"fields.{merit.field}: {error}") from error
    if np.isnan(scores).any():
        raise InputError(
            f"merit.field: the value {values[np.isnan(scores)][0]!r} is not a number. Give it one "
            "under merit.scores."
        )
    return np.asarray(scores[codes])


@lru_cache(maxsize=256)
def numbers_in(values: tuple[str, ...]) -> Floats:
    """A field's distinct values as numbers, or NaN. Long text is not tried."""
    short = pd.Series([value if len(value) <= _LONGEST_NUMBER else "" for value in values])
    return np.asarray(read_numbers(short), float)


def fields_of(profiles: pd.DataFrame) -> pd.DataFrame:
    return profiles.drop(columns=[MERIT, ROW], errors="ignore")


def merit_scores(scenario: Scenario, profiles: pd.DataFrame) -> Floats | None:
    """Higher is better."""
    if scenario.merit is None:
        return None
    return np.asarray(profiles[MERIT] * (1 if scenario.merit.better == "higher" else -1))


def controls(profiles: pd.DataFrame) -> list[Ints]:
    """Codes of the fields with few enough values to enter a regression as dummies."""
    coded = (pd.factorize(column)[0] for _, column in fields_of(profiles).items())
    return [codes for codes in coded if codes.max() < MAX_LEVELS]


def buckets(scenario: Scenario, profiles: pd.DataFrame) -> pd.Categorical:
    """By merit, or else by the first field that is listed. No label quotes an applicant's text."""
    field = scenario.merit.field if scenario.merit else next(iter(fields_of(profiles)))
    values = scenario.fields.get(field)
    listed = isinstance(values, list) and len(values) <= MAX_LEVELS
    if listed and profiles[field].isin(values).all():
        return pd.Categorical(profiles[field], values).remove_unused_categories()
    if scenario.merit is None:
        return pd.Categorical(["All"] * len(profiles))
    merit = profiles[MERIT]
    bands = merit.groupby(merit.rank(method="min").sub(1) * _BANDS // len(merit))
    labels = [
        f"{low:,.12g}" if low == high else f"{low:,.12g} to {high:,.12g}"
        for low, high in zip(bands.min(), bands.max(), strict=True)
    ]
    return pd.Categorical.from_codes(bands.ngroup(), labels)


def distinct_applicants(profiles: pd.DataFrame) -> Ints:
    """A code for each profile. Rows of a file that differ only in an id share theirs.

    Drawn profiles are independent even when they are alike, so each has its own.
    """
    if ROW not in profiles:
        return np.arange(len(profiles))
    fields = fields_of(profiles)
    telling = fields.columns.drop(id_fields(profiles)).tolist()
    return np.asarray(profiles.groupby(telling or list(fields), sort=False).ngroup())


def id_fields(profiles: pd.DataFrame) -> list[str]:
    """The columns of a file that number or label its rows."""
    fields = fields_of(profiles) if ROW in profiles else ()
    return [f for f in fields if _ID.search(f) or profiles[f].equals(profiles[ROW])]
