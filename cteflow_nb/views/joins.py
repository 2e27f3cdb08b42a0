"""What a join does to its rows, in numbers and in words."""

from dataclasses import dataclass

from cteflow_nb.views.markup import STILL, escape

Key = dict[str, str | None]


@dataclass(frozen=True)
class JoinSide:
    """One input of a join. Sample keys are the database's text for the columns that the condition names."""

    node: str
    rows: int
    unmatched: int
    unmatched_keys: list[Key]
    repeated: int
    """The rows that match more than one row of the other side."""
    repeated_keys: list[Key]
    most_matches: int


@dataclass(frozen=True)
class JoinReport:
    how: str
    left: JoinSide
    right: JoinSide
    matches: int

    @property
    def rows(self) -> int:
        return self.matches + sum(side.unmatched for side in (self.left, self.right) if self._keeps(side))

    @property
    def fan_out(self) -> float:
        """How many rows each left row that has a match becomes, on average."""
        return self.matches / (self.left.rows - self.left.unmatched) if self.matches else 0.0

    def _keeps(self, side: JoinSide) -> bool:
        return self.how in ("FULL", "LEFT" if side is self.left else "RIGHT")

    def _findings(self) -> list[tuple[str, bool]]:
        """Each sentence, and whether it tells of rows that are multiplied or lost."""
        left, right = self.left, self.right
        found = [(f"{_rows(left.rows)} of {left.node} and {right.rows:,} of {right.node} give {self.rows:,}.", False)]
        if left.repeated:
            times = f"{self.fan_out:.2f}" if self.fan_out >= 1.005 else "just over 1"
            found.append(
                (
                    f"The join multiplies matched rows by {times}: {left.repeated:,} of {left.node} match several of "
                    f"{right.node} (up to {left.most_matches:,}), so a later sum counts them more than once."
                    f"{_samples(left.repeated_keys)}",
                    True,
                )
            )
        for side in (left, right):
            if side.unmatched:
                fate = "kept, with NULLs" if self._keeps(side) else "dropped"
                words = f"No match for {_rows(side.unmatched)} of {side.node}: {fate}.{_samples(side.unmatched_keys)}"
                found.append((words, side is left or not self.matches))
        return found if len(found) > 1 else [*found, (f"Each row of {left.node} has exactly one match.", False)]

    def __repr__(self) -> str:
        return "\n".join(words for words, _ in self._findings())

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{'⚠ ' * grave}{escape(words)}</p>" for words, grave in self._findings())
        return f'<div class="{STILL}">{lines}</div>'


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def _samples(keys: list[Key]) -> str:
    def shown(value: str | None) -> str:
        return "NULL" if value is None else f'"{value[:40]}"' if value != value.strip() or not value else value[:40]

    listed = ["/".join(map(shown, key.values())) for key in keys if key]
    return f" For example, {'/'.join(keys[0])}: {', '.join(dict.fromkeys(listed))}." if listed else ""
