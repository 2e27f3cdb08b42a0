"""What compiling has found out already, so that an edit costs what it changed.

Nothing here is ever out of date: each entry is filed under all that it depends on, which includes the revision of the
database's definitions. Entries that are no longer asked for are pushed out by newer ones.
"""

import hashlib
import threading
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from cachetools import LRUCache

from cteflow_nb.compiler import variables
from cteflow_nb.compiler.catalog import Catalog, Revision, TableList
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.columns import Columns
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base import Fault

MOST_BYTES = 100_000_000
_ENTRY, _COLUMN = 3_000, 200  # bytes, roughly


class Store:
    """The most recently used values, up to a total size. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(most_bytes, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None,))[0]

    def put(self, key: Hashable, value: object, size: int) -> None:
        with self._lock:
            if size <= self._entries.maxsize:
                self._entries[key] = value, size

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


STORE = Store(MOST_BYTES)


@dataclass(frozen=True)
class Known:
    """A node that compiled with no problem."""

    compiled: Compiled
    outside: frozenset[str]
    """The names in its SQL to which no node answered. One that is added later might."""
    loaded_with: object
    """What `compiled.load` was worked out from."""


@lru_cache(maxsize=64)
def _shared(columns: Columns) -> Columns:
    """Many nodes have the columns of their input, and one copy serves them all."""
    return columns


class _Remembering:
    """A catalog that is asked about each query once, and counts the answers that may not hold next time."""

    def __init__(self, catalog: Catalog, revision: Revision, scope: Hashable) -> None:
        self.dialect, self.schemas, self.revision = catalog.dialect, catalog.schemas, catalog.revision
        self.is_table, self.doubts = catalog.is_table, 0
        self._catalog, self._covers, self._scope = catalog, revision.covers, scope

    def tables(self) -> TableList:
        return self._catalog.tables()

    def describe(self, select: str) -> Columns:
        key = self._scope, hashlib.sha256(select.encode(errors="surrogatepass")).digest()
        columns: Columns | None = STORE.get(key)
        if columns is None:
            self.doubts += 1  # it stays if the query is refused, which may be for a passing cause such as a lock
            columns = _shared(self._catalog.describe(select))
            if self._covers(select):
                self.doubts -= 1
                STORE.put(key, columns, _COLUMN * (2 + len(columns)))
        return columns


class Memory:
    """The store as one compilation sees it. Compile against its `catalog`."""

    def __init__(self, document: Document, catalog: Catalog | None, nodes: int) -> None:
        self.catalog = catalog
        self._document = document
        self._values = repr([(name, variable.value) for name, variable in document.variables.items()])
        self._scope: Hashable = None
        revision = catalog.revision(nodes) if catalog else None
        if catalog is None:
            self._scope = document.timezone, document.dialect
        elif revision:
            self._scope = document.timezone, document.dialect, catalog.schemas, revision.value
            self.catalog = _Remembering(catalog, revision, self._scope)

    @property
    def doubts(self) -> int:
        return self.catalog.doubts if isinstance(self.catalog, _Remembering) else 0

    def filled(self, node: Node) -> tuple[Node, list[Fault]]:
        """As `variables.filled`."""
        if not node.placeholders:
            return node, []
        key = id(node), STEPS.get(node.type), self._values, self._document.timezone
        if (found := STORE.get(key)) is None:  # the entry holds the node, so no other can come to have its id
            found = node, *variables.filled(node, self._document)
            STORE.put(key, found, 2 * _ENTRY + 4 * len(repr(found[1].params)))
        return found[1], list(found[2])

    def key(self, node: Node, cte: str, inputs: list[Compiled]) -> Hashable:
        """All that a node's SQL and columns follow from; None if nothing is to be kept.

        Of what is upstream, that is the inputs' columns. So an edit that leaves its node's columns as they were costs
        the nodes after it nothing.
        """
        given = tuple((source.cte, source.columns) for source in inputs)
        return self._scope and (self._scope, node.fingerprint, cte, hash(given))

    def known(self, key: Hashable) -> Known | None:
        found: Known | None = STORE.get(key) if key else None
        return found

    def keep(self, key: Hashable, known: Known) -> None:
        compiled = replace(known.compiled, template=str)  # a template holds its whole compilation
        columns = len(compiled.columns or ()) + sum(len(table.columns or ()) for table in compiled.tables)
        texts = 4 * len(compiled.sql) + len(compiled.translated) + len(compiled.node.description)
        if key:
            size = _ENTRY + _COLUMN * (columns + len(compiled.load.sizes)) + texts
            STORE.put(key, replace(known, compiled=compiled), size)
