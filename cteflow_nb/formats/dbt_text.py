"""Text that must pass through dbt's Jinja unchanged, and the places where SQL names a table."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from cteflow_nb.sql.lexer import tree
from cteflow_nb.sql.names import RESERVED, distinct, shortened
from cteflow_nb.sql.scopes import Usage

T = TypeVar("T")
_ACTIVE = re.compile(r"\{(?=[{%#\r]|\Z)|\r")  # Jinja turns a carriage return into a line feed


class Table(NamedTuple):
    schema: str | None
    name: str


def inert(text: str) -> str:
    """A template that renders to the text. A raw block would not do, since the text could end it."""
    return _ACTIVE.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


def call(macro: str, *arguments: object) -> str:
    """Jinja reads Python's literals."""
    return f"{{{{ {macro}({', '.join(map(repr, arguments))}) }}}}"


def slug(text: str, otherwise: str) -> str:
    """A name that dbt and every file system take."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9_]+", "_", letters.lower())[:63].strip("_")
    return name if name[:1].isalpha() else f"{otherwise}_{name}".rstrip("_")


def slugs(things: Iterable[T], name: Callable[[T], str], otherwise: str) -> dict[T, str]:
    once = list(dict.fromkeys(things))
    return dict(zip(once, distinct(slug(name(thing), otherwise) for thing in once), strict=True))


def reads(sql: str) -> Iterator[tuple[Table, slice]]:
    """Each table that a query reads, and where its name stands, in order."""
    paths = [source.path for source in Usage(tree(sql), is_query=True).sources if source.path and not source.own_cte]
    for path in sorted(paths, key=lambda path: path[0].start):
        names = [shortened(token.name) for token in path]
        if all(names) and path[0].text.lower() not in RESERVED:  # FROM current_date reads no table
            place = slice(path[0].start, path[-1].start + len(path[-1].text))
            yield Table(names[-2] if len(names) > 1 else None, names[-1]), place


def template(sql: str, reference: Callable[[Table], str | None]) -> str:
    """The query, with the Jinja that `reference` gives in place of each table, and all else as it is."""
    pieces, done = [], 0
    for table, place in reads(sql):
        if jinja := reference(table):
            pieces += [inert(sql[done : place.start]), jinja]
            done = place.stop
    return "".join([*pieces, inert(sql[done:])])
