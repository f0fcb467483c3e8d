"""A table as researchers hold one, and its preparation by hand."""

import numpy as np
import pandas as pd

OMIT = {"nan_policy": "omit"}
AS_IT_IS = {"scale": "standard", "categorical": "auto"}
NUMBERS = ["mass (g)", "bill (mm)", "age"]
SIZES = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)


def birds(n=90, gaps=0.0, seed=0):
    """Three kinds of bird, in turn."""
    rng, kind = np.random.default_rng(seed), np.arange(n) % 3
    mostly = np.where(rng.random(n) < 0.85, kind, rng.integers(3, size=n))
    table = pd.DataFrame(
        {
            "name": [f"bird {chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(n)],
            "mass (g)": rng.normal(np.take([3000, 4000, 5500], kind), 150),
            "island": np.take(["Dream", "Biscoe", "Torgersen"], mostly),
            "bill (mm)": rng.normal(np.take([38, 50, 45], kind), 1),
            "ringed": rng.random(n) < 0.5,
            "age": rng.normal(np.take([9, 3, 6], kind), 0.5),
        }
    )
    for column in ["mass (g)", "island", "age"] * (gaps > 0):
        table[column] = table[column].mask(rng.random(n) < gaps)
    return table


def scaled_by_hand(table, scale):
    table = pd.DataFrame(table)
    if scale == "standard":
        offsets, divisors = table.mean(), table.std()
    elif scale == "range":
        offsets, divisors = table.min(), table.max() - table.min()
    else:
        offsets, divisors = table.median(), table.quantile(0.75) - table.quantile(0.25)
        divisors = divisors.where(divisors > 0, table.std())
    return ((table - offsets) / divisors.where(table.max() > table.min(), np.inf)).to_numpy()


def prepared_by_hand(table):
    columns = []
    for name, column in table.drop(columns="name").items():
        if name in NUMBERS:
            columns.append((column - column.mean()) / column.std())
        else:
            indicators = pd.get_dummies(column, prefix=name, prefix_sep="=") / np.sqrt(2)
            columns.append(indicators.where(column.notna(), axis=0))
    return pd.concat(columns, axis=1)
