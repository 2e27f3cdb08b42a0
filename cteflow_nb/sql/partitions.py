"""The partitions that an expression such as DATE(device_time) asks for."""

import re
from typing import NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import code

UNITS = ("hour", "day", "week", "month", "quarter", "year")


class Partitioning(NamedTuple):
    """A range of `column` for each `unit` of the calendar; with no unit, a partition for each of its values."""

    column: str
    unit: str = ""

    @classmethod
    def read(cls, expression: str) -> "Partitioning":
        words = [token for token in code(expression) if token.text != ";"]
        # Each token is one letter, so a place in the shape is a place in the words.
        letters = {"date": "d", "cast": "c", "as": "a", "date_trunc": "t"}
        shape = "".join(
            letters.get(word.name, "n") if word.name else "'" if word.kind == "string" else word.text[0]
            for word in words
        )
        forms = {
            r"\(*([nd])\)*": "",
            r"\(*d\(([nd])\)+": "day",
            r"\(*([nd])\)*::d\)*": "day",
            r"\(*c\(([nd])ad\)+": "day",
            r"\(*t\(',([nd])\)+": None,
        }
        for form, unit in forms.items():
            if found := re.fullmatch(form, shape):
                at = found.start(1)
                if unit is None and (unit := words[at - 2].text.strip("'").lower()) not in UNITS:
                    raise FlowError(f'partitions cannot go by "{unit}". The units are: {", ".join(UNITS)}.')
                return cls(words[at].name, unit or "")
        raise FlowError(
            "PostgreSQL keeps a primary key only where the partitions go by a column, and this is no range of one. "
            f"Write DATE(column), date_trunc('month', column) with one of {', '.join(UNITS)}, or a column's name. "
            "For anything else, compute it as a column first."
        )
