"""Rows that a spreadsheet adds to a table, such as Total or Mean, and that must not be fitted as data."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Units = Callable[
    [Iterable[int]], Floats
]  # the value of each number's last digit, in the rows at these places

# Each statistic by its pandas name: the labels that mean nothing else, and those that may name a thing.
_LABELS = {
    "sum": (
        r"((grand|sub|overall)[ -]?)?tota(l|ls|le|al|ux)|sums?|"
        r"(zwischen|gesamt)?summe|(ins)?gesamt|somme|suma|合[计計]",
        "all|overall|σ|∑",
    ),
    "mean": (
        r"((grand|overall) )?(means?|averages?|avg)|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均",
        "all|overall|ave|m[eé]dia",
    ),
    "median": (r"m[eé]dian[ae]?", "med|50%"),
    "std": (r"st(d|andard)? ?dev(iation)?|standardabweichung|[eé]cart[ -]type", "s ?d|std|σ"),
    "sem": (r"st(d|andard)? ?err(or)?", "se|sem"),
    "var": ("variance", "var"),
    "min": ("minimum", "min"),
    "max": ("maximum", "max"),
    "count": ("count", "n"),
}
_PLAIN = re.compile("|".join(plain for plain, _ in _LABELS.values()))
_WITHIN = {name: re.compile(rf"(?<!\w)({'|'.join(words)})(?!\w)") for name, words in _LABELS.items()}
_ANY = re.compile("|".join(pattern.pattern for pattern in _WITHIN.values()))
_FEWEST_SUMMARISED, _FEWEST_SUMMED = 3, 5  # among fewer rows, one can equal such a statistic by chance
_CHANCE_OF_A_SUM = 1e-4  # the most that an outlier may have, of matching the sum to so many digits
_FILLED = 0.9  # a column of categories has few blanks, where one of stray labels has many
_ROWS_FOR_PRECISION = 200  # enough to show how many digits a column is written with


def labelled_summaries(columns: Sequence[pd.Series]) -> Iterator[tuple[int, str]]:
    """The line and label of each row that its label alone shows to be a summary.

    A word that recurs in a column of a few categories, as in Good, Average, Poor, is taken for one of them.
    """
    for column in columns:
        counts = column[column != ""].value_counts()
        has_categories = max(2 * len(counts), _FILLED * len(column)) < counts.sum()
        for label, count in counts.items():
            word = _words(label)
            if _PLAIN.fullmatch(word) and not (has_categories and count > 1 and not word.startswith("sub")):
                yield int(column.eq(label).idxmax()), label


def computed_summaries(
    columns: Sequence[pd.Series], values: pd.DataFrame, units: Units
) -> Iterator[tuple[int, str]]:
    """The same where the numbers show it: under a label such as Max or North total, or a sum under any."""
    finest = units(range(min(len(values), _ROWS_FOR_PRECISION))).min(axis=0)
    for column in columns:
        labels = [label for label in column.unique() if _ANY.search(_words(label))]
        marked = column.isin(labels)
        rounding = units(np.flatnonzero(marked).tolist()) / 2
        for name, pattern in _WITHIN.items():
            own = column[column.isin([label for label in labels if pattern.search(_words(label))])]
            if len(own):
                by_row = _equals_statistic(name, values, marked, rounding, finest)
                agrees = by_row[own.index].groupby(own).all()
                yield from ((int(own.eq(label).idxmax()), label) for label in agrees.index[agrees])
    yield from ((line, "") for line in _sums(values, finest))


def _words(label: str) -> str:
    """`Std. Dev. (kg):` is `std dev`."""
    return " ".join(re.sub(r"\([^()]*\)|[.:=*_]", " ", label[:80].lower()).split())


def _equals_statistic(
    name: str, values: pd.DataFrame, marked: pd.Series, rounding: Floats, unit: Floats
) -> pd.Series:
    """Whether each marked row is that statistic of all the others, or of the run above or below it."""
    data, is_marked = values[~marked], marked.to_numpy()
    run = pd.Series(np.cumsum(np.diff(is_marked, prepend=is_marked[0])), marked.index)
    agrees = pd.Series(False, values.index[marked])
    for groups, shift in ((0 * run, 0), (run, -1), (run, 1)):
        grouped = data.groupby(groups[~marked])
        wanted = groups[marked] + shift
        sizes = grouped.size().reindex(wanted).to_numpy()[:, None]
        # A sum of rounded numbers is off by their errors too.
        slack = rounding + (np.where(unit < 1, unit, 0) * sizes / 2 if name == "sum" else 0)
        error = np.abs(values[marked].to_numpy() - grouped.agg(name).reindex(wanted).to_numpy())
        agrees |= ((error <= slack) & (sizes >= _FEWEST_SUMMARISED)).all(axis=1)
    return agrees


def _sums(values: pd.DataFrame, unit: Floats) -> Iterator[int]:
    """The rows that are the sum of all those above them, or below, and far larger than each of those."""
    for order in (slice(None), slice(None, None, -1)):
        rows = values.to_numpy()[order]
        counts = np.arange(1, len(rows))[:, None]
        # Whole numbers add exactly. The errors of rounded ones add like a random walk's steps.
        slack = np.where(unit < 1, unit * np.sqrt(counts), 0) + 1e-12 * np.abs(rows[1:])
        is_sum = np.abs(np.cumsum(rows, axis=0)[:-1] - rows[1:]) <= slack
        stands_out = np.abs(rows[1:]) > 2 * np.maximum.accumulate(np.abs(rows), axis=0)[:-1]
        chance = np.minimum(1, np.maximum(slack, unit / 2) / np.abs(rows[1:])).prod(axis=1)
        found = is_sum.all(axis=1) & stands_out.any(axis=1) & (chance < _CHANCE_OF_A_SUM)
        found[: _FEWEST_SUMMED - 1] = False
        yield from values.index[order][1:][found].tolist()
