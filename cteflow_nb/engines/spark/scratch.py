"""A run's rows on Spark are kept by the executors, so they end with the session and leave nothing to sweep."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from cteflow_nb.engines.base import Session
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.scratch import Scratch

if TYPE_CHECKING:
    from cteflow_nb.engines.spark import Spark


class SparkScratch(Scratch):
    db: "Spark"

    def __init__(self, db: "Spark") -> None:
        super().__init__(db)
        self.schema = None

    def session(self, timezone: str, job: Job) -> AbstractContextManager[Session]:
        return self.db._session(timezone, job)

    def _try(self, job: Job) -> None:
        """No right is needed."""

    def _listed(self, session: Session) -> list[str]:
        return list(self.db._views.kept)
