"""What each engine is asked when Outputs are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from cteflow_nb.compiler.write_plan import Gate, Target
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import Problem

if TYPE_CHECKING:
    from cteflow_nb.engines.base import Database, Session

Report = dict[str, Any]
"""What a write did to one table, by the fields of `WrittenTable`."""


@dataclass(frozen=True)
class Plan:
    targets: Sequence[Target]
    """In the order in which they are written."""
    timezone: str
    sql: str
    """What will run."""
    warnings: Sequence[Problem] = ()
    body: str = ""
    """On PostgreSQL, the PL/pgSQL block that `sql` runs. `write_postgres.REPORT` then gives its counts."""
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values of registered frames, which the block reads from settings of its transaction."""


class Writer(Protocol):
    """A module of each engine is one."""

    def plan(self, db: "Database", session: "Session", targets: Sequence[Target], timezone: str) -> Plan:
        """It only reads the catalog."""

    def prepare(self, db: "Database", session: "Session", targets: Sequence[Target], timezone: str) -> Plan:
        """A plan that is carried out at once and never shown, so it needs only what `write` reads."""

    def write(self, db: "Database", planned: Plan, job: Job, dry_run: bool) -> tuple[list[Report], str]:
        """It gives the SQL that ran too."""


def parts(targets: Sequence[Target]) -> list[Target | Gate]:
    return [*targets, *(gate for target in targets for gate in target.gates)]
