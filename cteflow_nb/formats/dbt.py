"""A flow's Outputs as the files of a dbt project."""

from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import Any

import yaml

from cteflow_nb.compiler import variables
from cteflow_nb.compiler.write_increments import START
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.formats.dbt_text import Table, call, inert, reads, slug, slugs, template
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.names import comment, literal, quote
from cteflow_nb.sql.values import spelled

_STRATEGIES = {"append": "append", "upsert": "merge", "incremental": "cteflow_replace"}
_USER = "env_var('PGUSER', env_var('USER', 'postgres'))"
_CONNECTION = {  # libpq takes an empty host or password as unset, and then uses its socket and its password file
    "type": "postgres",
    "host": "{{ env_var('PGHOST', '') }}",
    "port": "{{ env_var('PGPORT', '5432') | as_number }}",
    "user": f"{{{{ {_USER} }}}}",
    "password": "{{ env_var('PGPASSWORD', '') }}",
    "dbname": f"{{{{ env_var('PGDATABASE', {_USER}) }}}}",
}


class Project:
    """`schema_of` gives the schema in which the search path finds a table, where that is known."""

    def __init__(self, document: Document, targets: Sequence[Target], schema_of: Callable[[str], str | None]) -> None:
        if problems := [problem for target in targets for problem in _refusals(target)]:
            raise FlowError(problems=problems)
        self._document, self._targets = document, targets
        self._name = slug(document.name, "flow") + "_flow"  # dbt keeps some names for itself
        self._models = slugs(map(_table, targets), lambda table: table.name, "model")
        self._gates = {gate.node: gate for target in targets for gate in target.gates}
        queries = {target.node: target.query for target in targets}
        queries |= {node: gate.query for node, gate in self._gates.items()}
        self._reads = {node: [table for table, _ in reads(query)] for node, query in queries.items()}
        typed = dict.fromkeys(table for tables in self._reads.values() for table in tables)
        self._found = {table: Table(table.schema or schema_of(table.name), table.name) for table in typed}
        # A Check sees its Output's own table as it was before the run, which to dbt is a source.
        self._before = {
            gate.node: _table(target)
            for target in targets
            for gate in target.gates
            if _table(target) in map(self._found.get, self._reads[gate.node])
        }
        outside = [table for table in self._found.values() if _is_source(table) and table not in self._models]
        sources = [*outside, *self._before.values()]
        self._schemas = slugs((table.schema or "" for table in sources), str, "schema")
        self._sources = {
            table: name
            for schema in self._schemas
            for table, name in slugs((t for t in sources if t.schema == schema), lambda t: t.name, "table").items()
        }

    def files(self) -> dict[str, str]:
        """The text of each file, by its path in the project."""
        name, zone = self._name, inert(literal(self._document.timezone))
        settings = {"name": name, "config-version": 2, "profile": name, "require-dbt-version": ">=1.8.0"}
        connection = _CONNECTION | {"schema": inert(self._targets[0].schema), "threads": 1}
        macros = resources.files(__package__).joinpath("dbt_macros.sql").read_text(encoding="utf-8")
        about = inert(f"# {self._document.name}\n\n{self._document.description}".rstrip())
        files = {
            "dbt_project.yml": _yaml(settings | {"flags": {"send_anonymous_usage_stats": False}}),
            "profiles.yml": _yaml({name: {"target": "postgres", "outputs": {"postgres": connection}}}),
            "macros/cteflow.sql": macros.replace("<timezone>", zone),
            "models/overview.md": f"{{% docs __overview__ %}}\n{about}\n{{% enddocs %}}\n",
            "models/schema.yml": _yaml({"version": 2, "models": [self._entry(target) for target in self._targets]}),
        }
        if self._sources:
            files["models/sources.yml"] = _yaml({"version": 2, "sources": list(self._source_entries())})
        for target in self._targets:
            model = self._models[_table(target)]
            files[f"models/{model}.sql"] = self._model(target)
            if target.key and not _has_plain_key(target):
                files[f"tests/key_{model}.sql"] = _key_test(target, model)
        for node, test in slugs(self._gates, str, "node").items():
            files[f"tests/check_{test}.sql"] = self._check(node)
        return files

    def warnings(self) -> Iterator[Problem]:
        for target in self._targets:
            if target.partitioning:
                message = "dbt makes no partitions, so it builds one plain table."
                yield Problem(target.node, "partition_by", message, "warning", where=f"{target.where}, partition by")
        for table in self._found.values():
            if table.schema is None:
                message = (
                    f'the schema of "{table.name}" is not known, so it is no dbt source: the search path finds it.'
                )
                yield Problem(None, None, f"{message} Give its schema, or connect to PostgreSQL.", "warning")
            elif not _is_source(table):
                message = f"{quote(table.schema, table.name)} has a double quote in its name, so it is no dbt source."
                yield Problem(None, None, f"{message} It is read as typed.", "warning")
        for node, gate in self._gates.items():
            if not any(_is_source(self._found[table]) for table in self._reads[node]):
                message = "this reads no dbt source or model, so its test cannot keep dbt from building the table."
                yield Problem(node, None, message, "warning", where=gate.where)

    def _source(self, table: Table) -> str:
        return call("source", self._schemas[table.schema or ""], self._sources[table])

    def _reference(self, typed: Table, own: Table | None, as_own: str) -> str | None:
        table = self._found[typed]
        if table == own:
            return as_own
        if table in self._models:
            return call("ref", self._models[table])
        return self._source(table) if _is_source(table) else None

    def _check(self, node: str) -> str:
        gate, own = self._gates[node], self._before.get(node)
        query = template(gate.query, lambda table: self._reference(table, own, self._source(own) if own else ""))
        heading = inert(comment(f"The rows that fail {gate.where}."))
        # dbt would store the failures outside the flow's time zone.
        return f"{{{{ config(store_failures=False) }}}}\n\n{heading}\n{query}\n"

    def _model(self, target: Target) -> str:
        own = _table(target)
        settings = "".join(f"    {key}={value!r},\n" for key, value in _config(target).items())
        sql = f"{target.ctes}\n\nSELECT *\nFROM {quote(target.cte)}" if target.increment else target.query
        lines = [f"{{{{ config(\n{settings}) }}}}", "", *self._notes(target)]
        lines.append(template(sql, lambda table: self._reference(table, own, "{{ this }}")))
        if target.increment:
            lines.append(inert(f"WHERE {_replaced(target)}"))
        if target.skip_existing:
            same = inert(" AND ".join(f"{quote('kept', name)} = {quote(target.cte, name)}" for name in target.key))
            new = f"WHERE NOT EXISTS (SELECT FROM {{{{ this }}}} AS kept WHERE {same})"
            lines += ["{% if is_incremental() %}", new, "{% endif %}"]
        return "\n".join(lines) + "\n"

    def _notes(self, target: Target) -> Iterator[str]:
        """The values that are filled in, and what must come first though the SQL does not tell dbt so."""
        for name, variable in variables.used(self._document).items():
            yield inert(comment(f"Exported with {name} = {spelled(variable.value)}"))
        unplaced = {table.name for table in self._reads[target.node] if self._found[table].schema is None}
        first = [call("ref", name) for table, name in self._models.items() if table.name in unplaced - {target.table}]
        if any(gate.node in self._before for gate in target.gates) and _table(target) in self._sources:
            first.append(self._source(_table(target)))
        # In a block, so that a line break in a table's name cannot end a comment.
        yield from (f"{{% do {jinja[3:-3]} %}}" for jinja in first)

    def _entry(self, target: Target) -> dict[str, Any]:
        node = self._document.node(target.node)
        entry: dict[str, Any] = {"name": self._models[_table(target)]}
        if description := "\n\n".join(filter(None, (node.label, node.description))):
            entry["description"] = inert(description)
        if _has_plain_key(target):
            entry["columns"] = [{"name": target.key[0], "data_tests": ["not_null", "unique"]}]
        return entry

    def _source_entries(self) -> Iterator[dict[str, Any]]:
        for schema, source in self._schemas.items():
            tables = [
                {"name": name} | ({} if name == table.name else {"identifier": inert(table.name)})
                for table, name in self._sources.items()
                if table.schema == schema
            ]
            yield {"name": source, "schema": inert(schema), "tables": tables}


def _table(target: Target) -> Table:
    return Table(target.schema, target.table)


def _is_source(table: Table) -> bool:
    """Some releases of dbt double a quote in a name and others do not, so no spelling of one suits them all."""
    return table.schema is not None and '"' not in table.schema + table.name


def _refusals(target: Target) -> Iterator[Problem]:
    """Names that dbt would put into its own SQL unescaped, or change."""
    faults = []
    if '"' in target.table or target.table != target.table.strip():
        faults.append("dbt cannot build a table whose name holds a double quote, or has a space at an end. Rename it.")
    if target.mode == "overwrite" and len(target.table[:54].encode()) > 56:
        faults.append("dbt adds __dbt_tmp and __dbt_backup to this name, which leaves no room for them. Shorten it.")
    if {*target.schema} & {*"\"'\\"} or target.schema != target.schema.strip():
        faults.append(f"dbt cannot build in the schema {quote(target.schema)}. Connect with a plainer output schema.")
    return (Problem(target.node, "table_name", fault, where=f"{target.where}, table") for fault in faults)


def _config(target: Target) -> dict[str, object]:
    key, time = [quote(name) for name in target.key], quote(target.time_column or "")
    config: dict[str, object] = {"materialized": "table", "schema": target.schema, "alias": target.table}
    hooks = [call("cteflow_settings")]
    if target.mode != "overwrite":
        config["materialized"] = "incremental"
        config["incremental_strategy"] = _STRATEGIES[target.mode]
        config["on_schema_change"] = "append_new_columns" if target.add_columns else "fail"
    if target.mode == "upsert":
        config["unique_key"] = key
    if target.increment:
        config["incremental_predicates"] = [_replaced(target)]
        hooks.append(call("cteflow_start", time, target.increment.start(POSTGRES, "latest"), target.increment.grouped))
    if target.time_column and (target.columns or target.increment) and target.key[:1] != (target.time_column,):
        config["indexes"] = [{"columns": [time]}]
    config["pre_hook"] = hooks
    return config | ({"post_hook": call("cteflow_key", ", ".join(key))} if key else {})


def _replaced(target: Target) -> str:
    time = quote(target.time_column or "")
    return f"({time} >= {START} OR {time} IS NULL)"


def _has_plain_key(target: Target) -> bool:
    """dbt's own tests take one column, and render its name twice."""
    return len(target.key) == 1 and quote(target.key[0]) == target.key[0]


def _key_test(target: Target, model: str) -> str:
    key = inert(", ".join(map(quote, target.key)))
    return (
        f"-- The keys that are repeated or NULL.\nSELECT {key}\nFROM {call('ref', model)}\n"
        f"GROUP BY {key}\nHAVING count(*) > 1 OR num_nulls({key}) > 0\n"
    )


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
