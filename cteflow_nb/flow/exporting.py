"""A flow as a dbt project."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Session
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import Problem, listing, warn
from cteflow_nb.flow import writing
from cteflow_nb.flow.base import FlowBase
from cteflow_nb.formats import dbt, dbt_folder, files
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.dialects import POSTGRES

_SCHEMA = """
SELECT CAST(nspname AS text) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid = to_regclass(quote_ident($1))
"""
_ATTACHED = """
SELECT 'the view ' || CAST(ev_class AS regclass) FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
WHERE classid = CAST('pg_rewrite' AS regclass) AND refobjid = to_regclass($1) AND ev_class <> refobjid
UNION
SELECT 'the grants to ' || CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
FROM pg_class c, aclexplode(relacl) WHERE c.oid = to_regclass($1) AND grantee <> relowner
UNION
SELECT 'the index ' || CAST(indexrelid AS regclass) FROM pg_index
WHERE indrelid = to_regclass($1) AND NOT indisprimary AND (indisunique OR CAST(indkey AS text) IS DISTINCT FROM (
  SELECT CAST(attnum AS text) FROM pg_attribute WHERE attrelid = indrelid AND attname = $2))
ORDER BY 1
"""


def project(document: Document, db: Database | None, job: Job) -> tuple[dict[str, str], list[Problem]]:
    """The project's files by their paths, and the warnings."""
    planned = writing.plan(document, db, job, standalone=True)
    with db._session(document.timezone, job) if db else contextlib.nullcontext() as session:

        def schema_of(table: str) -> str | None:
            rows = session.execute(_SCHEMA, table) if session and session.dialect is POSTGRES else []
            return rows[0][0] if rows else None

        made = dbt.Project(document, planned.targets, schema_of)
        lost = [problem for target in planned.targets for problem in _lost(target, session)]
    return made.files(), [*planned.warnings, *made.warnings(), *lost]


def _lost(target: Target, session: Session | None) -> Iterator[Problem]:
    """What a write keeps of a table, and dbt drops with it. The key and the index on the time are made again."""
    if target.mode != "overwrite" or session is None or session.dialect is not POSTGRES:
        return
    if found := [row[0] for row in session.execute(_ATTACHED, target.name, target.time_column or "")]:
        message = f"dbt replaces {target.name} with a new table, and so drops {listing(found)}."
        yield Problem(target.node, "write_mode", message, "warning", where=f"{target.where}, write mode")


class Exporting(FlowBase):
    def to_dbt(self, folder: PathLike) -> Path:
        """Save a project with which dbt-postgres builds the same rows as `write`, and return its folder.

        Only the files of an earlier export are replaced. Variables are filled in with their present values.
        """
        document, path = self._state.document, files.resolved(folder)
        texts, warnings = interruptibly(lambda job: project(document, self.db, job))
        edited = dbt_folder.save(path, texts)
        for problem in warnings:
            warn(problem)
        if edited:
            warn(f"the edits made to {listing(edited)} since the last export were kept.")
        return path
