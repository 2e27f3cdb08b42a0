"""What a write did, or in a dry run would do."""

from dataclasses import dataclass
from datetime import datetime

from cteflow_nb.views.markup import STILL, escape
from cteflow_nb.views.query import highlighted


@dataclass(frozen=True)
class WrittenTable:
    node: str
    table: str
    """With its schema, as SQL names it."""
    mode: str
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    created: bool = False
    added_columns: tuple[str, ...] = ()
    partitions: int = 0
    """How many were made."""
    start: datetime | None = None
    """The first moment that an incremental write replaced."""

    @property
    def rows(self) -> int:
        return self.inserted + self.updated

    def _notes(self) -> list[str]:
        notes = [
            "new table" if self.created else "",
            f"new columns {', '.join(self.added_columns)}" if self.added_columns else "",
            f"{self.partitions:,} new partition{'s' * (self.partitions != 1)}" if self.partitions else "",
            f"from {self.start}" if self.start else "",
        ]
        return list(filter(None, notes))

    def __repr__(self) -> str:
        counts = {"inserted": self.inserted, "updated": self.updated, "deleted": self.deleted}
        changes = [f"{number:,} {word}" for word, number in counts.items() if number] or ["no row changed"]
        return f"{self.table} ({self.mode}): {', '.join([*changes, *self._notes()])}"


@dataclass(frozen=True)
class Written:
    tables: tuple[WrittenTable, ...]
    seconds: float
    sql: str
    dry_run: bool = False

    @property
    def rows(self) -> int:
        """Those inserted or changed, in all the tables."""
        return sum(table.rows for table in self.tables)

    def _heading(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        if self.dry_run:
            return f"Dry run: {rows} would be written. Nothing was changed."
        return f"Wrote {rows} in {self.seconds:.2f} s."

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *(f"  {table!r}" for table in self.tables)])

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{name}</th>" for name in ("Table", "Mode", "Inserted", "Updated", "Deleted", ""))
        rows = []
        for table in self.tables:
            counts = (f"{number:,}" for number in (table.inserted, table.updated, table.deleted))
            cells = (table.table, table.mode, *counts, ", ".join(table._notes()))
            rows.append("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>")
        return (
            f'<div class="{STILL}"><p>{self._heading()}</p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
            f"<details><summary>SQL</summary>{highlighted(self.sql)}</details></div>"
        )
