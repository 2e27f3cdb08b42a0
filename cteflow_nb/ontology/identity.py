"""Entity ids, which are handed on from one graph to the next.

The table `ids` has every record that was ever seen: its `entity`, the `first_entity` that it had, and whether it
`is_there` now. `lives` has every id that was ever given: the graph that `founded` it, and what it `went_into`.
"""

from collections.abc import Sequence

from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.records import Keyed
from cteflow_nb.ontology.workshop import Made, Workshop, union
from cteflow_nb.sql.names import literal

_NAMED = "n, turn, record, entity, CASE WHEN turn = first THEN size END AS size"


def assign(shop: Workshop, every: Sequence[Keyed], parts: Made, new: Layout, old: Layout | None, number: int) -> Made:
    """Write `ids`, `lives` and `merges`, and give `(n, turn, entity, size)` for each row.

    `number` is that of the new graph. `turn` is the order in which the values of a label's rows win: sorting is
    quicker here, where the rows are narrow. Only an entity's first row has its `size`.
    """
    part, distinct = "coalesce(component, -n)", "DISTINCT" * any(one.repeats for one in every)
    selects = (
        f"SELECT {literal(one.label.name)} AS label, n, {_turn(one, part * shop.sql.spreads_rows)}, record, "
        f"{part} AS part FROM {one.table} LEFT JOIN {parts} ON vertex = n"
        for one in every
    )
    members = shop.make("members", union(selects))
    minted = f"SELECT part, {shop.sql.least_id('record')} AS entity, min(turn) AS first, count(*) AS size "
    minted += f"FROM {members} GROUP BY part"
    if old:
        named = _handed_on(shop, members, minted, new, old, number, distinct)
    else:
        named = shop.make("named", f"SELECT {_NAMED} FROM {members} JOIN ({minted}) AS minted USING (part)")
        shop.keep(
            new.table("ids"), f"SELECT {distinct} record, entity, entity AS first_entity, true AS is_there FROM {named}"
        )
        nothing = f"CAST(NULL AS {shop.sql.id_type})"
        lives = f"SELECT entity, {number} AS founded, {nothing} AS went_into FROM {named} WHERE size > 0"
        shop.keep(new.table("lives"), lives)
        merges = "CAST(label AS text) AS label, record AS entity, record AS merged_into, now() AS merged_at"
        shop.keep(new.table("merges"), f"SELECT {merges} FROM {members} WHERE false")
    shop.drop(members)
    return named


def _turn(rows: Keyed, within: str) -> str:
    """DuckDB sorts much faster by a short key."""
    keys = ["CAST(source AS smallint)"] * (len(rows.label.sources) > 1)
    keys += ["CAST(least(length(id), 32767) AS smallint)", "id", *["content"] * rows.repeats]
    return f"row_number() OVER ({within and f'PARTITION BY {within} '}ORDER BY {', '.join(keys)}) AS turn"


def _handed_on(
    shop: Workshop, members: Made, minted: str, new: Layout, old: Layout, number: int, distinct: str
) -> Made:
    known, lives = old.table("ids"), old.table("lives")
    heirs = _heirs(shop, members, known, lives)
    again = shop.sql.hashed(f"CAST(m.entity AS text) || '{number}'")  # the usual hash is, or was, another entity's id
    names = shop.make(
        "names",
        "SELECT m.part, coalesce(h.entity, r.entity, "
        f"CASE WHEN l.entity IS NULL THEN m.entity ELSE {again} END) AS entity, "
        f"first, size FROM ({minted}) AS m LEFT JOIN {heirs} AS h ON h.part = m.part AND place = 1 "
        f"LEFT JOIN ({_taken_back(shop, members, known, heirs)}) AS r ON r.part = m.part "
        f"LEFT JOIN {lives} AS l ON l.entity = m.entity",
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
        "coalesce(first_entity, seen.entity) AS first_entity, seen.record IS NOT NULL AS is_there "
        f"FROM (SELECT {distinct} record, entity FROM {named}) AS seen "
        f"FULL JOIN {known} AS o ON o.record = seen.record LEFT JOIN {merged} AS m ON m.entity = o.entity",
    )
    shop.keep(
        new.table("lives"),
        f"SELECT coalesce(used.entity, o.entity) AS entity, coalesce(founded, {number}) AS founded, "
        f"CASE WHEN used.entity IS NULL THEN coalesce(merged_into, went_into) END AS went_into FROM {names} AS used "
        f"FULL JOIN {lives} AS o ON o.entity = used.entity "
        f"LEFT JOIN {merged} AS m ON m.entity = coalesce(went_into, o.entity)",
    )
    return named


def _firsts(select: str, group: str, order: str) -> str:
    ranked = (
        f"SELECT *, row_number() OVER (PARTITION BY {group} ORDER BY {order}) AS by_{group} FROM ({select}) AS given"
    )
    return f"SELECT * FROM ({ranked}) AS ranked WHERE by_{group} = 1"


def _heirs(shop: Workshop, members: Made, known: str, lives: str) -> Made:
    """The part that each old entity goes to. A part keeps the id at `place` 1. Records that had gone count last."""
    counts = {"there": "true", "founders": "record = entity", "originals": "first_entity = entity"}
    claims = (
        f"SELECT label, part, entity, count(*) AS size, {shop.sql.least_id('record')} AS tie, "
        + ", ".join(f"count(CASE WHEN is_there AND {test} THEN 1 END) AS {name}" for name, test in counts.items())
        + f" FROM {members} JOIN {known} USING (record) GROUP BY label, part, entity"
    )
    won = _firsts(claims, "entity", "founders DESC, originals DESC, there DESC, size DESC, tie")
    place = "row_number() OVER (PARTITION BY part ORDER BY there = 0, founded, size DESC, entity) AS place"
    return shop.make("heirs", f"SELECT label, part, entity, {place} FROM ({won}) AS won JOIN {lives} USING (entity)")


def _taken_back(shop: Workshop, members: Made, known: str, heirs: Made) -> str:
    """For a part that has split off, the id that most of its records first had, if that is free."""
    claims = (
        f"SELECT part, first_entity AS entity, count(*) AS claims, {shop.sql.least_id('record')} AS tie "
        f"FROM {members} AS m JOIN {known} AS k USING (record) WHERE first_entity <> k.entity "
        f"AND NOT EXISTS (SELECT 1 FROM {heirs} AS h WHERE h.part = m.part) "
        f"AND NOT EXISTS (SELECT 1 FROM {heirs} AS h WHERE h.entity = first_entity) GROUP BY part, first_entity"
    )
    return _firsts(_firsts(claims, "entity", "claims DESC, tie"), "part", "claims DESC, entity")
