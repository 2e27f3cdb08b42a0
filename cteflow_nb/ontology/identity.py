"""Entity ids, which are handed on from one graph to the next.

An entity's id is the hash of one of its records, its founder. The `ids` table has every record that was ever seen:
its `entity`, and the number of the graph in which it first `founded` one. While an id is in use, its founder's row
holds it, and afterwards that row says which entity it went into.
"""

from collections.abc import Sequence

from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.records import Keyed
from cteflow_nb.ontology.workshop import Made, Workshop, union
from cteflow_nb.sql.names import literal

_NAMED = "n, turn, record, entity, CASE WHEN turn = first THEN size END AS size"


def assign(shop: Workshop, every: Sequence[Keyed], parts: Made, new: Layout, old: Layout | None, number: int) -> Made:
    """Write `ids` and `merges`, and give `(n, turn, entity, size)` for each row. `number` is that of the new graph.

    `turn` is the order in which the values of a label's rows win: sorting is quicker here, where the rows are narrow.
    Only an entity's first row has its `size`.
    """
    rows = union(
        f"SELECT {literal(one.label.name)} AS label, n, {_turn(one)}, record FROM {one.table}" for one in every
    )
    members = shop.make(
        "members",
        f"SELECT label, n, turn, record, coalesce(component, -n) AS part FROM (\n{rows}\n) AS every_row "
        f"LEFT JOIN {parts} ON vertex = n",
    )
    minted = f"SELECT part, {shop.sql.least_id('record')} AS entity, min(turn) AS first, count(*) AS size "
    minted += f"FROM {members} GROUP BY part"
    distinct = "DISTINCT" if any(one.repeats for one in every) else ""
    if old is None:
        named = shop.make("named", f"SELECT {_NAMED} FROM {members} JOIN ({minted}) AS minted USING (part)")
        founded = f"CASE WHEN record = entity THEN {number} END AS founded"
        shop.keep(new.table("ids"), f"SELECT {distinct} record, entity, {founded} FROM {named}")
        empty = f"SELECT CAST(label AS text), record, record, now() FROM {members} WHERE false"
        shop.keep(new.table("merges"), f"SELECT * FROM ({empty}) AS m (label, entity, merged_into, merged_at)")
        shop.drop(members)
        return named
    known, heirs = old.table("ids"), _heirs(shop, members, old.table("ids"))
    revived = _firsts(
        f"SELECT part, record, founded FROM {members} JOIN {known} USING (record) "
        f"WHERE founded IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {heirs} AS h WHERE h.part = {members}.part)",
        "part",
        "founded, record",
    )
    names = shop.make(
        "names",
        f"SELECT part, coalesce(h.entity, r.record, m.entity) AS entity, first, size FROM ({minted}) AS m "
        f"LEFT JOIN (SELECT * FROM {heirs} WHERE place = 1) AS h USING (part) LEFT JOIN ({revived}) AS r USING (part)",
    )
    named = shop.make("named", f"SELECT {_NAMED} FROM {members} JOIN {names} USING (part)")
    merged = shop.make(
        "merged",
        f"SELECT label, h.entity, kept.entity AS merged_into, now() AS merged_at FROM {heirs} AS h "
        f"JOIN {names} AS kept USING (part) WHERE place > 1",
    )
    shop.keep(new.table("merges"), f"SELECT * FROM {old.table('merges')} UNION ALL SELECT * FROM {merged}")
    shop.keep(
        new.table("ids"),
        "SELECT coalesce(seen.record, o.record) AS record, coalesce(seen.entity, merged_into, o.entity) AS entity, "
        f"coalesce(founded, CASE WHEN seen.record = seen.entity THEN {number} END) AS founded "
        f"FROM (SELECT {distinct} record, entity FROM {named}) AS seen "
        f"FULL JOIN {known} AS o ON o.record = seen.record LEFT JOIN {merged} AS m ON m.entity = o.entity",
    )
    return named


def _turn(rows: Keyed) -> str:
    """DuckDB sorts much faster by a short key."""
    keys = ["CAST(source AS smallint)"] * (len(rows.label.sources) > 1)
    keys += ["CAST(least(length(id), 32767) AS smallint)", "id", *["content"] * rows.repeats]
    return f"row_number() OVER (ORDER BY {', '.join(keys)}) AS turn"


def _firsts(select: str, group: str, order: str) -> str:
    ranked = f"SELECT *, row_number() OVER (PARTITION BY {group} ORDER BY {order}) AS turn FROM ({select}) AS given"
    return f"SELECT * FROM ({ranked}) AS ranked WHERE turn = 1"


def _heirs(shop: Workshop, members: Made, known: str) -> Made:
    """Each old entity goes to the part with its founder, or else most of it. A part keeps the id at `place` 1."""
    claims = (
        "SELECT label, part, entity, count(*) AS size, count(CASE WHEN record = entity THEN 1 END) AS founders, "
        f"{shop.sql.least_id('record')} AS tie FROM {members} JOIN {known} USING (record) GROUP BY label, part, entity"
    )
    return shop.make(
        "heirs",
        "SELECT label, part, c.entity, "
        "row_number() OVER (PARTITION BY part ORDER BY founder.founded, size DESC, c.entity) AS place "
        f"FROM ({_firsts(claims, 'entity', 'founders DESC, size DESC, tie')}) AS c "
        f"JOIN {known} AS founder ON founder.record = c.entity",
    )
