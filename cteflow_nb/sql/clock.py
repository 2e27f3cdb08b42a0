"""SQL in which the present time is one given instant."""

from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import literal, quote

_KEYWORDS = {
    "current_timestamp": "timestamptz",
    "localtimestamp": "timestamp",
    "current_date": "date",
    "current_time": "timetz",
    "localtime": "time",
}
_CALLS = dict.fromkeys(("now", "transaction_timestamp", "statement_timestamp"), "timestamptz")
_DUCKDB_CALLS = {"get_current_timestamp": "timestamptz", "current_localtimestamp": "timestamp", "today": "date"}
_CLAUSES = ("from", "where", "group", "having", "order", "limit", "union", "intersect", "except", "values", "window")


def fixed(sql: str, instant: str, *, duckdb: bool) -> str:
    found, pieces, done = code(sql), [], 0
    words = [token.name if token.kind == "word" else token.text for token in found]
    calls = _CALLS | _DUCKDB_CALLS if duckdb else _CALLS
    for at, name in enumerate(words):
        after = words[at + 1 : at + 4]
        first = at - 2 if at > 1 and words[at - 2 : at] == ["pg_catalog", "."] else at
        before = words[first - 1] if first else ""
        if before in (".", "as") or not (name in _KEYWORDS or (name in calls and after[:2] == ["(", ")"])):
            continue
        kind, last = (_KEYWORDS | calls)[name], at
        if after[:2] == ["(", ")"]:
            last += 2
        elif after[::2] == ["(", ")"]:
            kind, last = f"{kind}({after[1]})", at + 3
        value = f"CAST({literal(instant)} AS timestamptz)"
        value = value if kind == "timestamptz" else f"CAST({value} AS {kind})"
        if before in ("from", "join") and _is_table(words, first - 1):
            continue  # a cast cannot stand for a function in FROM under the same names
        end = last + 1
        while words[end : end + 2] == [":", ":"] or words[end : end + 1] == ["::"]:
            end += 3 if words[end] == ":" else 2
        pieces += [sql[done : found[first].start], value]
        done = found[last].start + len(found[last].text)
        if not duckdb and before in ("select", "distinct", ",") and _is_select_item(words, first, end):
            stop = found[end - 1].start + len(found[end - 1].text)  # it gave its column a name, which a cast would not
            pieces, done = [*pieces, sql[done:stop], f" AS {quote(name)}"], stop
    return "".join([*pieces, sql[done:]])


def _is_table(words: list[str], at: int) -> bool:
    """Whether a FROM is a query's, and not that of `extract(hour FROM …)` or `IS DISTINCT FROM`."""
    return words[at - 1] != "distinct" and words[max(0, at - 3) : at - 1] != ["extract", "("]


def _is_select_item(words: list[str], start: int, end: int) -> bool:
    if end > len(words) or (end < len(words) and words[end] not in (",", ")", *_CLAUSES)):
        return False
    depth = 0
    for at in range(start - 1, -1, -1):
        depth += (words[at] in (")", "]")) - (words[at] in ("(", "["))
        if depth < 0 or (
            depth == 0 and words[at] in ("select", *_CLAUSES) and words[at - 1] not in ("within", "distinct")
        ):
            return words[at] == "select"
    return False
