"""What each column of a result holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    nulls: int
    distinct: int
    min: str | None
    max: str | None
    histogram: list[int]
    """The rows in equal steps from the least finite value to the greatest; empty but for numbers and times."""
    commonest: list[tuple[str, int]]


@dataclass(frozen=True)
class Profile:
    rows: int
    whole: bool
    columns: Sequence[ColumnProfile]

    @property
    def scope(self) -> str:
        return f"{'all' if self.whole else 'the first'} {self.rows:,} row{'' if self.rows == 1 else 's'}"

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        records = [{**asdict(column), "histogram": _bars(column.histogram)} for column in self.columns]
        frame = pd.DataFrame(records, columns=list(ColumnProfile.__annotations__)).set_index("name")
        return frame.rename_axis(index=None, columns=f"Of {self.scope}")


def _bars(counts: Sequence[int]) -> str:
    """An empty step is no space, which a page would close up or trim."""
    return "".join(_BARS[count * (len(_BARS) - 1) // max(counts)] if count else "_" for count in counts)
