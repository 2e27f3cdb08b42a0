"""One SELECT to a document that gives its columns, rows and order, with a node for each CTE."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.formats import sql_parts
from cteflow_nb.formats.sql_graph import graph
from cteflow_nb.formats.sql_parts import Parts
from cteflow_nb.formats.sql_typed import Typed, typed
from cteflow_nb.formats.yaml_read import Reading
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document
from cteflow_nb.sql import times
from cteflow_nb.sql.dialects import DIALECTS, DUCKDB, Dialect
from cteflow_nb.sql.inspection import result_names
from cteflow_nb.sql.lexer import code, tokens, tree
from cteflow_nb.sql.names import distinct
from cteflow_nb.sql.scopes import Usage

Analyse = Callable[[Document], Analysis]
_ZONE = re.compile(r"Runs in the time zone (\S+)\.")
_KEYED = re.compile(r"to_json|jsonb?_(agg|build|object|array\b)|hstore", re.IGNORECASE)  # make keys of column names
_OWN_JOINS = {"semi", "anti", "positional", "asof"}  # PostgreSQL reads each as an alias
_READS_UNSEEN = {"pivot", "unpivot", "summarize", "describe", "query", "query_table"}


def read(text: str, analyse: Analyse, schemas: Schemas, dialect: str | None = None) -> Reading:
    """With a database behind `analyse`, the graph is checked against the query as a whole."""
    text = text.removeprefix("\ufeff")
    hints = _unseen_letters(text)
    try:
        document, warnings = _read(text, analyse, schemas, dialect)
    except FlowError as error:
        if not hints or type(error) is not FlowError:  # cancelled
            raise
        raise FlowError(f"{error}\n{hints[0]}") from None
    return Reading(document, (*hints, *warnings), False, False)


def _unseen_letters(text: str) -> list[str]:
    """Web pages and chats put these in place of spaces."""
    for token in code(text):
        if token.kind == "word" and (found := re.search(r"[^\S ]|[\u200b\ufeff]", token.text)):
            line, name = text.count("\n", 0, token.start) + 1, unicodedata.name(found[0], "space").lower()
            what = f"Line {line} has a {name} (U+{ord(found[0]):04X})"
            return [f"{what}, which SQL reads as a letter of a name. Replace each with a plain space."]
    return []


def _read(text: str, analyse: Analyse, schemas: Schemas, dialect: str | None) -> tuple[Document, list[str]]:
    blank = _settings(text, dialect)
    written_in = DIALECTS[blank.dialect]
    query = sql_parts.whole(text, written_in)
    single = graph(Parts([], query), written_in, blank)
    if not (obstacle := _unseen_names(query.body, written_in)):
        if (parts := sql_parts.cut(query.body, written_in)) is None:
            return _typed(analyse(single), analyse, schemas), []
        heading = [line for line in parts.heading if not _is_setting(line)]
        split = analyse(graph(parts, written_in, replace(blank, description="\n".join(heading))))
        whole = analyse(single).nodes[single.result()]
        if not (obstacle := _obstacle(split, whole)):
            return _named_as(whole, split, _typed(split, analyse, schemas)), []
    has_ctes = any(token.name == "with" for token in code(query.body))
    return single, [f"the query was kept as one node, as {obstacle}"] if has_ctes else []


def _dialect_line(dialect: Dialect) -> str:
    return f"In {dialect.title}'s dialect."


def _is_setting(line: str) -> bool:
    return bool(_ZONE.fullmatch(line)) or line in map(_dialect_line, DIALECTS.values())


def _settings(text: str, dialect: str | None) -> Document:
    """An empty document with the time zone and the dialect that the query's first comments state."""
    if dialect is not None and dialect not in DIALECTS:
        raise FlowError(f'"{dialect}" is not a dialect. The dialects are: {listing(DIALECTS)}.')
    blank = Document()
    for token in tokens(text):
        if token.kind not in ("comment", "space"):
            break
        line = sql_parts.comment_text(token) if token.kind == "comment" else ""
        if zone := _ZONE.fullmatch(line):
            with suppress(FlowError):
                blank = replace(blank, timezone=times.zone(zone[1]))
        dialect = dialect or next((name for name, known in DIALECTS.items() if line == _dialect_line(known)), None)
    return replace(blank, dialect=dialect or blank.dialect)


def _unseen_names(sql: str, dialect: Dialect) -> str:
    """Why the query may read a CTE in a way that scopes cannot follow."""
    if any(
        token.kind == "quoted" and sql[max(token.start - 2, 0) : token.start].lower() == "u&" for token in code(sql)
    ):
        return 'it spells a name with U&"…". Write the name in its own letters.'
    for before, token in pairwise(code(sql)) if dialect is DUCKDB else ():
        if before.name in _OWN_JOINS and token.name in ("join", "inner", "left", "right", "full", "semi", "anti"):
            return f"its {before.text.upper()} JOIN is DuckDB's own."
        if (before.text, token.name) == ("(", "from") or (
            token.kind == "word" and token.name in _READS_UNSEEN and before.text.lower() in ("(", ")", "from", "join")
        ):
            return f"its {token.text.upper()} may read a CTE without a SELECT."
    return ""


def _names(compiled: Compiled) -> list[str] | None:
    """The node's columns, if a database gave them."""
    columns = compiled.columns
    return None if columns is None or not all(column.type for column in columns) else [c.name for c in columns]


def _obstacle(split: Analysis, whole: Compiled) -> str:
    """Why the nodes might not give what the query gives."""
    document = split.document
    result = split.nodes[document.result()]
    if whole.sound and (names := _names(whole)) is not None:
        if not result.sound:
            errors = [problem for problem in split.problems(result.node.id) if problem.severity == "error"]
            return f"its CTEs do not run apart. {errors[0]}"
        if len(names) != len(result.columns or ()):
            return "its CTEs give other columns when they are apart."
    return _seen_repeat(split)


def _seen_repeat(split: Analysis) -> str:
    """A node numbers a repeated column name, which a CTE does not. Say where a later query could tell."""
    texts = {node.id: node.params["custom_sql"] for node in split.document.nodes.values()}
    whole_rows = {node_id for node_id, sql in texts.items() if _reads_whole_rows(sql)}
    keyed = whole_rows if any(_KEYED.search(sql) for sql in texts.values()) else set()
    for node_id, compiled in split.nodes.items():
        names = _names(compiled)
        if names is None and keyed and _may_repeat(texts[node_id], split.written_in):
            for reader in sorted(keyed & order.downstream(split.document, [node_id]) - {node_id}):
                return f"{reader} reads whole rows, and {node_id} may repeat a column name. Give a db to check that."
        if names and compiled.lists_columns:
            numbered = {name for name in names if name.rpartition("_")[0] in names}
            for reader in sorted(order.downstream(split.document, [node_id]) - {node_id}) if numbered else ():
                if reader in keyed or {token.name for token in code(texts[reader])} & {*numbered, "natural"}:
                    return f"{node_id} repeats a column name, and {reader} would see it numbered. Give it an alias."
    return ""


def _may_repeat(sql: str, dialect: Dialect) -> bool:
    if (names := result_names(sql, {}, dialect)) is not None:
        return distinct(names) != names
    first = [token.text.lower() for token in code(sql)[:3]]
    return first != ["select", "*", "from"] or len(Usage(tree(sql), is_query=True).sources) > 1


def _reads_whole_rows(sql: str) -> bool:
    """The name of a FROM item stands alone, or as `name.*` in brackets, elsewhere than where it is given."""
    sources, found = Usage(tree(sql), is_query=True).sources, code(sql)
    names, tables = {source.name for source in sources} - {""}, {source.table for source in sources}
    texts = [token.text for token in found]
    alone = [
        token
        for at, token in enumerate(found)
        if token.name in names and token not in tables and texts[at - 1] != "."
        if texts[at + 1 : at + 2] != ["."] or texts[at + 2 : at + 4] == ["*", ")"]
    ]
    return len(alone) > sum(source.aliased for source in sources)


def _named_as(whole: Compiled, split: Analysis, document: Document) -> Document:
    """The document whose result has the query's own names: repeats may have been numbered in another order."""
    result = split.nodes[document.result()]
    names = _names(whole)
    if not whole.sound or names is None or names == _names(result):
        return document
    node = result.node
    name = distinct([*{token.name for token in code(node.params["custom_sql"])}, "named"])[-1]
    return edits.put(
        document,
        replace(node, params={"custom_sql": sql_parts.listing_columns(node.params["custom_sql"], name, names)}),
    )


def _typed(custom: Analysis, analyse: Analyse, schemas: Schemas) -> Document:
    """The document with each node in the type that is the same as its SQL."""
    document = custom.document
    found = {
        node.id: guess
        for node in document.nodes.values()
        if (guess := typed(node, [custom.nodes[source].columns for source in node.sources], schemas))
    }
    if not found:
        return document
    tried = analyse(replace(document, nodes={**document.nodes, **{key: guess.node for key, guess in found.items()}}))
    same = {key: guess.node for key, guess in found.items() if _agrees(guess, tried.nodes[key], custom.nodes[key])}
    return replace(document, nodes={**document.nodes, **same})


def _agrees(guess: Typed, tried: Compiled, custom: Compiled) -> bool:
    ours, theirs = ([token.name or token.text for token in code(node.sql)] for node in (tried, custom))
    if tried.problems or (guess.needs_same_sql and ours != theirs):
        return False
    if _names(custom) is None:
        return not guess.needs_columns
    return tried.columns == custom.columns
