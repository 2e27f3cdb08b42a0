import datetime as dt
import numbers
from pathlib import Path

import pandas as pd
import pytest

import cteflow_nb as cf

DATA = Path(__file__).parents[1] / "data"


def plain(value):
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, dt.datetime) and value.tzinfo:
        return value.astimezone(dt.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if pd.api.types.is_bool(value):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return round(float(value), 7) if isinstance(value, numbers.Number) else value


def rows(result):
    """The rows of a frame, a handle, a flow or a list, as tuples of plain values."""
    if isinstance(result, cf.Flow | cf.Handle):
        result = result.to_pandas()
    listed = result.itertuples(index=False) if isinstance(result, pd.DataFrame) else result
    return [tuple(map(plain, row)) for row in listed]


def values(result):
    """The values of a result of one column, sorted with NULL first."""
    return sorted((value for (value,) in rows(result)), key=lambda value: (value is not None, value))


def refusal(action, *arguments, **keywords):
    with pytest.raises(cf.FlowError) as caught:
        action(*arguments, **keywords)
    return caught.value


def places(flow):
    return [(problem.node, problem.field, problem.item) for problem in flow.validate()]
