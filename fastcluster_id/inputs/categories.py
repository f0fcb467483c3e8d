"""Which columns are categories or names, and their levels. Misread numbers must pass as neither."""

import re
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..exceptions import warn
from .arguments import is_auto
from .columns import is_number_text, numeric_column, quoted
from .raw import RawTable, as_list
from .table import Table

#: Text names the rows if it has more distinct values than this share of them.
NAMING = 0.75
#: Any further level is under a hundredth of the rows, so it is a small part of any centre.
MOST_INDICATORS = 100
_PROBED_LEVELS = 1000

_CURRENCY = (
    r"(?:[^\w]|Rp|Rs|RM|kr|IDR|USD|EUR|GBP|CHF|JPY|CNY|INR|AUD|CAD|SGD|MYR|[A-Z]{1,2}(?=\$))*?"
)
#: One number in any notation, between its signs or currency and its unit.
_QUANTITY = re.compile(
    rf"({_CURRENCY})[-+−]?[.,]?\d(?:[\d.,'\s]*\d)?(?:e[-+]?\d+)?(\D*[23]?)", re.I
)
_MONTHS = (
    "(jan|febr?)(uar[iy])?|mar(ch|et)?|apr(il)?|may|mei|ju(n[ei]?|l[iy]?)|aug(ust)?|ag[ut](stus)?"
    "|sept?(ember)?|o[ck]t(ober)?|(nov|de[cs])(ember)?"
)
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}[-/](0\d|1[0-2])|\d\d?/\d{4}|\d+:\d\d\S*)([ T].*)?"
    rf"|(\w+,? )?(\d\d?[- /]?)?({_MONTHS})[-., /]+(\d\d?,? )?\d\d(\d\d)?( .*)?",
    re.I,
)
_CODE, _COMPOUND = re.compile(r"\d+ ?[^\W\d]+"), re.compile(r"[-+]?\d+([.,]\d|\D+\d+(\D|$))")
_FEW_LEVELS = 12
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")


class Role(NamedTuple):
    """What becomes of a column that is not clustered as plain numbers.

    "indicators" makes a column of each level. "ranks" and "codes" make one column of the levels'
    places, counted from 1; codes have no order, and only Gower's distance reads them. A column of
    "names", or an "empty" one, is not clustered.
    """

    kind: str
    levels: tuple[Any, ...] = ()


class Tally(NamedTuple):
    """What one part of a table holds in a column."""

    #: The weight of each level, or of the commonest.
    weights: dict[Any, float]
    n_levels: int
    n_rows: int
    order: list[Any] | None
    #: Whether only its dtype, text or categories, speaks for it.
    may_be_names: bool


def _keys(categorical: Any) -> list[Any]:
    is_list = isinstance(categorical, Iterable) and not isinstance(categorical, (str, bytes))
    return list(categorical) if is_list else [categorical]


def includes_auto(categorical: Any) -> bool:
    return any(map(is_auto, _keys(categorical)))


def chosen_columns(categorical: Any, layout: Table, headers: list[Any]) -> set[int]:
    """The positions of the columns that the argument lists. A name goes before a position."""
    if categorical is None or is_auto(categorical):
        return set()
    chosen, d = set(), len(headers)
    for key in _keys(categorical):
        if is_auto(key):
            continue
        if isinstance(key, (bool, np.bool_)):
            raise ValueError(
                f"categorical must be 'auto', or columns' names or positions; got {categorical!r}"
            )
        named = {
            f for f in range(d) if layout.names and headers[f] is not None and _is(headers[f], key)
        }
        if not named and not (isinstance(key, Integral) and -d <= int(key) < d):
            known = f"among {list(layout.names)}, or " if layout.names else ""
            raise ValueError(
                f"categorical must be 'auto', or columns {known}at positions from 0 to {d - 1}; "
                f"{layout.name} has no column {key!r}"
            )
        chosen |= named or {int(key) % d}
    return chosen


def _is(header: Any, key: Any) -> bool:
    return str(header) == str(key) and (isinstance(key, str) or not isinstance(header, str))


def tally_levels(
    raw: RawTable, weights: np.ndarray, categorical: Any, takes_rest: bool, most: int | None
) -> dict[int, Tally]:
    """For the listed columns and, if it `takes_rest`, all others of text, categories or flags."""
    listed, tallies = chosen_columns(categorical, raw.layout, raw.headers), {}
    for f, kind in enumerate(raw.kinds):
        if f not in listed and (kind == "other" or not takes_rest):
            continue
        values, codes = raw.levels(f)
        counted = (codes >= 0) & (weights > 0) if len(weights) else codes >= 0
        totals = np.bincount(
            codes[counted], weights[counted] if len(weights) else None, len(values)
        )
        used, order = np.flatnonzero(totals), raw.order(f)
        commonest = used[np.argsort(-totals[used], kind="stable")]
        kept = {values[j]: float(totals[j]) for j in commonest[:most].tolist()}
        is_guessed = f not in listed and kind != "flag" and order is None
        tallies[f] = Tally(kept, len(used), int(counted.sum()), order, is_guessed)
        if is_guessed:
            _refuse_misread(raw, f, tallies[f])
    return tallies


def choose_roles(parts: list[dict[int, Tally]], layout: Table, as_codes: bool) -> dict[int, Role]:
    roles = {}
    for f in sorted(set().union(*parts)):
        tallies, weights = [part[f] for part in parts if f in part], Counter[Any]()
        for tally in tallies:
            weights.update(tally.weights)
        n_levels = len(weights) + sum(t.n_levels - len(t.weights) for t in tallies)
        where = f"{layout.column_label(f)} of {layout.name}"
        if not n_levels:
            roles[f] = Role("empty")
        elif (order := tallies[0].order) is not None:
            roles[f] = Role("ranks", tuple(order))
        elif tallies[0].may_be_names and n_levels > NAMING * sum(t.n_rows for t in tallies):
            roles[f] = Role("names")
        else:
            levels = sorted(weights, key=lambda level: (isinstance(level, str), level))
            _warn_of_spellings(levels, where)
            if len(levels) > MOST_INDICATORS and not as_codes:
                kept = set(sorted(levels, key=lambda level: -weights[level])[:MOST_INDICATORS])
                levels = [level for level in levels if level in kept]
                warn(
                    f"There are {n_levels:,} levels in {where}, so only the {MOST_INDICATORS} "
                    f"commonest get a column, and the others match no centre. Merge its levels or "
                    f"drop it; metric='gower' takes any number",
                    UserWarning,
                )
            roles[f] = Role("codes" if as_codes else "indicators", tuple(levels))
    return roles


def _warn_of_spellings(levels: list[Any], where: str) -> None:
    seen: dict[str, str] = {}
    for level in levels:
        is_word = isinstance(level, str) and len(level) > 2  # grades and genotypes differ by case
        if is_word and (first := seen.setdefault(level.casefold(), level)) != level:
            warn(
                f"{quoted(first)} and {quoted(level)} count as different levels of {where}. If "
                f"they are one, convert the column with .str.lower()",
                UserWarning,
            )
            return


def _key_of(raw: RawTable, f: int) -> str | int:
    return raw.layout.names[f] if raw.layout.names else f


def _refuse_misread(raw: RawTable, f: int, tally: Tally) -> None:
    """One stray cell makes text of a whole column of numbers."""
    texts = {str(v): w for v, w in list(tally.weights.items())[:_PROBED_LEVELS]}
    if raw.kinds[f] == "category" and len(texts) <= _FEW_LEVELS:  # as the user has declared
        return

    def are_most(some: Iterable[str]) -> bool:
        weights = [texts[text] for text in some]
        by_weight = 2 * sum(weights) >= sum(texts.values())
        return bool(weights) and (by_weight or 2 * len(weights) >= len(texts))

    where = f"{raw.layout.column_label(f)} of {raw.name}"
    way_out = f". If it does hold categories, pass categorical=['auto', {_key_of(raw, f)!r}]"
    with_digits = [text for text in texts if re.search(r"\d", text)]
    if are_most(dates := [*filter(_DATE.fullmatch, with_digits)]):
        raise TypeError(
            f"Dates and times cannot be clustered, but {where} holds them, such as "
            f"{quoted(dates[0])}. Drop it, make it the index, or convert it to a number{way_out}"
        )
    quantities = {text: found for text in with_digits if (found := _QUANTITY.fullmatch(text))}
    # "12 kg" and "15 kg" share a unit, where "1st" and "2nd", or "<18" and "65+", do not.
    n_units = len({found.groups() for found in quantities.values()})
    is_measured = are_most(quantities) and n_units <= max(1, len(quantities) / 2)
    # A few codes such as "2WD" and "4WD" are levels. Many of one form, such as "156/86", are not.
    is_few = len(texts) <= min(_FEW_LEVELS, tally.n_rows / 3)
    is_measured &= not (is_few and all(map(_CODE.fullmatch, texts)))
    forms = Counter(re.sub(r"[\d.,]+", "0", text) for text in with_digits if _COMPOUND.match(text))
    is_compound = len(texts) > _FEW_LEVELS and 2 * max(forms.values(), default=0) >= len(texts)
    if are_most(filter(is_number_text, with_digits)) and raw.kinds[f] == "text":
        try:
            numeric_column(np.array(as_list(raw.columns[f]), object), where)
        except TypeError as error:
            cure = str(error).partition(". If it holds categories")[0]
            raise TypeError(f"{cure}{way_out}") from None
    elif is_compound or (is_measured and not all(map(str.isdigit, texts))):
        raise TypeError(
            f"Only numbers can be clustered, but {where} holds text such as "
            f"{quoted(with_digits[0])}. If it is a quantity, remove its units and notes, and "
            f"convert it with astype(float); if it names the rows, make it the index{way_out}"
        )
    elif errors := [*filter(_SPREADSHEET_ERROR.fullmatch, texts)]:
        raise TypeError(
            f"There is a spreadsheet's error, {quoted(errors[0])}, in {where}. Correct it, or read "
            f"the file with na_values=[{errors[0]!r}]"
        )
