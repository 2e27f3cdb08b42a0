"""Identifiers and string literals: text that must stay text in a query."""

import re
from collections.abc import Iterable

MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names short without an error

RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate
        collation column concurrently constraint create cross current_catalog current_date current_role current_schema
        current_time current_timestamp current_user default deferrable desc distinct do else end except false fetch for
        foreign freeze from full grant group having ilike in initially inner intersect into is isnull join lateral
        leading left like limit localtime localtimestamp natural not notnull null offset on only or order outer
        overlaps placing primary references returning right select session_user similar some symmetric system_user
        table tablesample then to trailing true union unique user using variadic verbose when where window with""",
    )
)

# Words that PostgreSQL or DuckDB accept as a name in some places only.
_RESTRICTED = frozenset(
    re.findall(
        r"\w+",
        """anti asof at between bigint bit boolean by char character coalesce columns dec decimal describe exists
        extract float generated glob greatest grouping grouping_id inout int integer interval json json_array
        json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize json_table
        json_value lambda least map merge_action national nchar none normalize nullif numeric out overlay pivot
        pivot_longer pivot_wider position positional precision qualify real row semi setof show smallint struct
        substring summarize time timestamp treat trim try_cast tuple unpack unpivot values varchar xmlattributes
        xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable""",
    )
)
_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")


def quote(*parts: str | None) -> str:
    """A name, or a qualified name, in quotes only where it needs them."""
    return ".".join(_quoted(part) for part in parts if part is not None)


def _quoted(name: str) -> str:
    if _PLAIN.fullmatch(name) and name not in RESERVED and name not in _RESTRICTED:
        return name
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def comment(text: str) -> str:
    """One line of comment, whatever the text holds."""
    return "-- " + " ".join(text.replace("\0", " ").split())


def matches(name: str, known: Iterable[str]) -> list[str]:
    """The known name that is exactly `name`, or else all that equal it ignoring case."""
    candidates = list(known)
    return [name] if name in candidates else [other for other in candidates if other.casefold() == name.casefold()]


def shortened(name: str, suffix: str = "") -> str:
    """As much of `name` as leaves room for `suffix` in an identifier, and the suffix."""
    return name.encode()[: MAX_NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix


def distinct(names: Iterable[str], *, ignore_case: bool = False) -> list[str]:
    """The names, with `_2`, `_3` after each repeat. A name that stands once is never changed."""
    given = list(names)
    key = str.lower if ignore_case else str
    taken = set(map(key, given))
    seen: set[str] = set()
    result = []
    for name in given:
        unique, number = name, 1
        while key(name) in seen and key(unique) in taken:
            number += 1
            unique = shortened(name, f"_{number}")
        seen.add(key(name))
        taken.add(key(unique))
        result.append(unique)
    return result
