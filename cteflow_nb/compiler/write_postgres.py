"""A write on PostgreSQL, as one PL/pgSQL block that makes every decision when it runs.

Names and users' SQL stand in it only as string constants, and run through EXECUTE. So they stay text, and no variable
of the block can capture a name in them.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count, pairwise
from textwrap import indent

from cteflow_nb.compiler.write_increments import START
from cteflow_nb.compiler.write_parts import block, columns, partitions, rows, staging, table
from cteflow_nb.compiler.write_plan import SAMPLES, Gate, Target
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import comment, literal, quote

VERSION = 1
REPORT = "CAST(current_setting('cteflow.written') AS jsonb)"
"""After the block, in its transaction: a list with an object for each table. Its keys are node, table, mode, rows,
inserted, updated, deleted, created, added_columns, partitions and start."""


def dollar_quoted(text: str, word: str = "cteflow") -> str:
    """The text as a constant, under a tag that it lacks."""
    tag = next(tag for number in count() if (tag := f"${word}{number or ''}") not in text)
    return f"{tag}${text}{tag}$"


def program(targets: Sequence[Target], timezone: str, supplied: Callable[[str], str] = str) -> str:
    """The block, for DO or as the body of a function. `supplied` gives a query its registered frames."""
    opening = block.OPENING.format(zone=_text(timezone), tables=_array(sorted(target.name for target in targets)))
    blocks = [_block(target, supplied, alone=len(targets) == 1) for target in targets]
    heading = f"-- Written by cteflow-nb, write program version {VERSION}."
    return "\n".join([heading, "BEGIN", indent(opening, "  "), *blocks, "END"])


def statement(body: str) -> str:
    return "DO " + dollar_quoted(f"\n{body}\n")


def script(name: str, body: str) -> str:
    report = '"table" text, mode text, inserted bigint, updated bigint, deleted bigint'
    lines = [
        comment(f"Writes the tables of the flow {name}, in one transaction. Run it with psql -f."),
        r"\set ON_ERROR_STOP on",
        "SET client_encoding = 'UTF8';",
        "BEGIN ISOLATION LEVEL READ COMMITTED;",
        "",
        f"{statement(body)};",
        "",
        f"SELECT * FROM jsonb_to_recordset({REPORT})\n  AS written ({report});",
        "COMMIT;",
    ]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """A constant that reads the same whatever standard_conforming_strings is."""
    return dollar_quoted(text, "text") if "\\" in text or "'" in text else literal(text)


def _array(texts: Iterable[str]) -> str:
    return f"CAST(ARRAY[{', '.join(map(_text, texts))}] AS text[])"


def _block(target: Target, supplied: Callable[[str], str], *, alone: bool) -> str:
    """A target that is not `alone` leaves deferred constraints to the commit, since a later one may satisfy them."""
    constants = "".join(f"    {name} {value};\n" for name, value in _constants(target, supplied).items())
    replaces = target.mode in ("overwrite", "incremental")
    merges = target.mode == "upsert" or target.skip_existing
    prepare = [
        table.FIND,
        replaces and table.NO_CASCADE,
        target.partitioning and partitions.SAME_PARTITIONS,
        target.increment and table.FIND_START,
        columns.SHAPE,
        columns.ADD_COLUMNS if target.add_columns else columns.NO_NEW_COLUMNS,
        columns.COMPARE,
        staging.STAGED_ALWAYS
        if target.partitioning and (target.gates or not _is_one_scan(target.ctes))
        else staging.STAGED,
        staging.STAGED_TO_MERGE if merges else target.key and staging.CAREFUL_WITHOUT_KEY,
        table.ALL_ROWS_SEEN.format(when="existing IS NOT NULL" if replaces or merges else "careful"),
    ]
    keeps_others = target.key and not merges and target.mode != "overwrite"
    tests = _joined([staging.TEST_KEYS, keeps_others and staging.TEST_NEW_KEYS], 6)
    if merges:
        tests += "    ELSIF existing IS NOT NULL THEN\n" + _joined([staging.KEY_STAGE], 6)
    test = f"    IF careful THEN\n{tests}    END IF;\n" if target.key else ""
    change = rows.REPLACE if replaces else rows.INSERT_NEW if merges else rows.INSERT
    change = rows.UPDATE + change if target.mode == "upsert" else change
    change = rows.ROOMY.format(change=change) if merges else change
    if target.partitioning:
        wanted = partitions.RANGES if target.partitioning.unit else partitions.VALUES
        write = [partitions.CREATE_PARTITIONED, wanted, partitions.PARTITIONS, change]
    else:
        write = [rows.CREATE_OR.format(change=indent(change, "  "))]
    write += [block.GATES] * bool(target.gates) + [table.ADD_KEY] * bool(target.key)
    attempt = block.ATTEMPT.format(stage=_joined([staging.STAGE], 6), test=test, write=_joined(write, 4))
    finish = [alone and block.DEFERRED, target.time_column and table.ADD_INDEX, block.REPORT]
    body = _joined([*prepare, attempt, *finish], 4)
    heading = comment(f"{target.where}: {target.mode} {target.name}")
    variables, handler = indent(block.VARIABLES, "    "), indent(block.HANDLER, "  ")
    return f"  {heading}\n  DECLARE\n{constants}{variables}  BEGIN\n{body}{handler}  END;\n"


def _is_one_scan(sql: str) -> bool:
    """Whether a query is so plain that to run it twice costs less than to keep its rows."""
    words = {token.name for token in code(sql) if token.kind == "word"}
    return words.isdisjoint({"join", "group", "over", "order", "distinct", "union", "recursive"})


def _joined(sections: Iterable[object], depth: int) -> str:
    return indent("\n".join(str(section) for section in sections if section), " " * depth)


def _constants(target: Target, supplied: Callable[[str], str]) -> dict[str, str]:
    time = quote(target.time_column or "")
    replaced = f"({time} >= {START} OR {time} IS NULL)" if target.increment else "true"
    conditions = [replaced] * bool(target.increment) + [_gated(target.gates)] * bool(target.gates)
    where = "\nWHERE " + "\n  AND ".join(conditions) if conditions else ""
    query = supplied(f"{target.ctes}\n\nSELECT *\nFROM {quote(target.cte)}{where}")
    calls = {word.name for word, after in pairwise(code(target.ctes)) if word.name and after.text == "("}
    texts = {
        "node_id": target.node,
        "node_title": target.where,
        "write_mode": target.mode,
        "schema_name": target.schema,
        "table_name": target.table,
        "target": target.name,
        "time_column": target.time_column,
        "replaced": replaced if target.mode in ("overwrite", "incremental") else "false",
    }
    if target.key:
        names = [quote(name) for name in target.key]
        texts["key_list"] = ", ".join(names)
        texts["key_shown"] = " || ', ' || ".join(f"coalesce(CAST({name} AS text), 'NULL')" for name in names)
        texts["same_key"] = " AND ".join(f"kept.{name} = new_rows.{name}" for name in names)
    if target.partitioning:
        name, unit = target.partitioning
        texts |= {"part_column": name, "part_unit": unit or None, "part_method": "RANGE" if unit else "LIST"}
    if target.increment:
        start = target.increment.start(POSTGRES, "latest")
        if target.increment.grouped:
            before = f"SELECT max({time}) FROM {target.name} WHERE {time} <= (SELECT {start} FROM newest)"
            start = f"coalesce(({before}), {start})"
        texts |= {"start_sql": start, "start_mark": START}
    constants = {"query": "text := " + dollar_quoted(f"\n{query}\n", "query")}
    constants |= {name: f"text := {_text(text)}" for name, text in texts.items() if text is not None}
    return constants | {"key_columns": f"text[] := {_array(target.key)}", "calls": f"text[] := {_array(sorted(calls))}"}


def _gated(gates: Sequence[Gate]) -> str:
    """A condition that leaves word of the first Check that fails. In the query itself, it sees the very same rows."""
    faults = [
        f"(SELECT {literal(f'{gate.where}: ')} || max(total) || ' of the rows failed, such as:'\n"
        f"       || string_agg(shown, '')\n"
        f"     FROM (SELECT count(*) OVER () AS total, E'\\n' || row_to_json(f.*) AS shown\n"
        f"           FROM {gate.cte} AS f LIMIT {SAMPLES}) AS samples)"
        for gate in gates
    ]
    listed = ",\n    ".join([*faults, "''"])
    return f"(SELECT set_config('cteflow.failed', coalesce(\n    {listed}), true)) = ''"
