"""What a resolution sees in the data that would give wrong entities without a word."""

import re
from collections.abc import Iterator, Mapping

from cteflow_nb.errors import Problem
from cteflow_nb.ontology import layout
from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.model import Link, Source
from cteflow_nb.ontology.normalizers import LENGTHS
from cteflow_nb.ontology.records import Keyed
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.ontology.staging import Staged
from cteflow_nb.ontology.workshop import Made, Workshop
from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.names import literal

_SAMPLE = 1_000
_NAMED = 3
_PLACEHOLDER = "|".join(
    [
        r"^([0.\-/ ]*|[.\-/?*_x ]+|n[/.]?[ad]\.?|nan|null|none|nil|unknown|undefined|desconhecido|isento)$",
        r"^(n[aã]o[ _]?(informado|tem|possui|consta)|sem[ _\-]?(e-?mail|documento|placa|cpf)|no[_\-]?e?mail)(@.*)?$",
        *(rf"^\+?[0-9]{{0,5}}({digit}[.\-/ ]?){{8,}}$" for digit in range(10)),
    ]
)
"""Of a value in lower case."""
_WRITTEN = {"cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d|\d{9}-\d\d", "cnpj": r"\w\w\.\w{3}\.\w{3}/\w{4}-\d\d|\d{8}/\d{4}-\d\d"}


def shared(shop: Workshop, rows: Keyed, identifier: str, groups: Made, settings: Settings) -> str:
    """The query for an identifier's values that too many records have, or that look like a placeholder."""
    stand_in = shop.sql.finds("lower(value)", _PLACEHOLDER)
    if lengths := [LENGTHS[rule] for rule in rows.label.rules(identifier) if rule in LENGTHS]:
        stand_in += f" OR length(value) < {min(lengths[0], LENGTHS['cpf'])}"  # the scraps of a masked or rounded number
    suspects = f"SELECT value, size FROM {groups} WHERE size > {settings.shared_limit} OR {stand_in}"
    if rows.repeats:
        suspects = (
            f"SELECT value, count(DISTINCT record) AS size FROM ({suspects}) AS suspects "
            f"JOIN {rows.table} ON value = {layout.key(rows.label, identifier)} GROUP BY value "
            f"HAVING count(DISTINCT record) > CASE WHEN {stand_in} THEN 1 ELSE {settings.shared_limit} END"
        )
    names = f"CAST({literal(rows.label.name)} AS text) AS label, CAST({literal(identifier)} AS text) AS identifier"
    return f"SELECT {names}, value, size AS records FROM ({suspects}) AS found"


def shared_ids(shop: Workshop, rows: Keyed, settings: Settings) -> Iterator[str]:
    """The same for an id, whose rows are told apart by their identifiers, as a history repeats ids for good reason."""
    stand_in, label = shop.sql.finds("lower(id)", _PLACEHOLDER), rows.label
    keys = " || ".join(f"coalesce({layout.key(label, name)}, '')" for name in label.identifiers) or "content"
    most = f"CASE WHEN {stand_in} THEN 1 ELSE {settings.shared_limit if label.identifiers else 2**31} END"
    for at, source in enumerate(label.sources if rows.repeats else ()):
        names = f"CAST({literal(label.name)} AS text) AS label, CAST({literal(source.id_field)} AS text) AS identifier"
        yield (
            f"SELECT {names}, id AS value, count(DISTINCT {keys}) AS records FROM {rows.table} "
            f"WHERE source = {at} AND id IS NOT NULL GROUP BY id HAVING count(DISTINCT {keys}) > {most}"
        )


def of_shared(shop: Workshop, tables: Layout) -> Iterator[Problem]:
    order = "OVER (PARTITION BY label, identifier ORDER BY records DESC, value)"
    ranked = f"SELECT *, row_number() {order} AS place, count(*) OVER (PARTITION BY label, identifier) AS total"
    asked = f"SELECT * FROM ({ranked} FROM {tables.table('shared')}) AS r WHERE place <= {_NAMED} ORDER BY 1, 2, place"
    found: dict[tuple[str, str, int], list[tuple[str, int]]] = {}
    for label, identifier, value, records, _, total in shop.session.execute(asked):
        found.setdefault((label, identifier, total), []).append((value, records))
    for (label, identifier, total), values in found.items():
        source = next(
            one
            for one in tables.model.labels[label].sources
            if one.identifier(identifier) or one.id_field == identifier
        )
        listed = ", ".join(f'"{value[:80]}" by {records:,} records' for value, records in values)
        rest = f", and {total - len(values):,} more in graph.shared()" if total > len(values) else ""
        yield source.spot.problem(
            "er_fields" if source.identifier(identifier) else "id_field",
            f'a value of "{identifier}" makes one {label} of all that have it, and these are shared: {listed}{rest}. '
            f"If one identifies nobody, exclude it: exclude={{{identifier!r}: [{values[0][0][:80]!r}]}}.",
            "warning",
        )


def of_label(shop: Workshop, rows: Keyed, staged: Mapping[str, Staged]) -> Iterator[Problem]:
    for source, blanks in zip(rows.label.sources, rows.blanks, strict=True):
        if blanks:
            message = f"{_counted(blanks, 'row has', 'rows have')} none. Each is kept, and known by its values, so its "
            yield source.spot.problem("id_field", f"{message}entity may get a new id when they change.", "warning")
        yield from _of_identifiers(shop, source, staged[source.table])


def _of_identifiers(shop: Workshop, source: Source, table: Staged) -> Iterator[Problem]:
    for column in dict.fromkeys([source.id_field, *(one.column for one in source.identifiers)]):
        if table.column(column).kind is Kind.FLOAT and table.extent(column)[1]:
            message = f'"{column}" holds floats too large to be exact, so different values may have become one. '
            yield source.spot.problem("properties", f"{message}Read it as text or as integers.", "warning")
    for name, column, rule in source.identifiers:
        if rule == "phone" and (refused := table.not_phones[column]):
            counted = _counted(len(refused), "value is no telephone number", "values are no telephone numbers")
            message = f'in "{column}", {counted}, such as "{min(refused)[:80]}". They match nothing. '
            yield source.spot.problem(
                "er_fields", f"{message}If they are of another country, set phone_region.", "warning"
            )
        if rule == "text":
            text = table.text(column)
            sample = f"SELECT {text} FROM {table.table} AS raw WHERE {shop.sql.finds(text, '^.{11,20}$')}"
            if likely := _document([value.strip() for (value,) in shop.session.execute(f"{sample} LIMIT {_SAMPLE}")]):
                yield source.spot.problem(
                    "er_fields",
                    f'"{column}" looks like a {likely.upper()}, and is compared as text, with its punctuation. '
                    f"Declare normalizers: {{{name}: {likely}}}.",
                    "warning",
                )


def _document(values: list[str]) -> str | None:
    """Bare digits count only with their check digits, since other numbers have as many."""
    for rule, length, cycle in (("cpf", 11, 11), ("cnpj", 14, 8)):
        bare = [value for value in values if re.fullmatch(f"[0-9]{{{length}}}", value)]
        checked = sum(_checks(value, cycle) and _checks(value[:-1], cycle) for value in bare)
        if checked * 2 > len(bare) or any(re.fullmatch(_WRITTEN[rule], value) for value in values):
            return rule
    return None


def _checks(digits: str, cycle: int) -> bool:
    total = sum(int(digit) * (2 + at % cycle) for at, digit in enumerate(reversed(digits[:-1])))
    return total * 10 % 11 % 10 == int(digits[-1])


def of_edges(link: Link, unmatched: int) -> Iterator[Problem]:
    if unmatched:
        counted = _counted(unmatched, "row names", "rows name")
        message = f"{counted} no one entity, and so gave no edge. See graph.unresolved({link.type!r})."
        yield Problem(
            link.type, None, message, "warning", where=f"line {link.spot.line}, {link.type}", line=link.spot.line
        )


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"
