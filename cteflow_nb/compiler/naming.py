"""The name of each node's CTE, and the names to which a node answers in users' SQL."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.names import MAX_NAME_BYTES, shortened

PREFIX = "a_"


@lru_cache(maxsize=32_768)
def sanitised(node_id: str) -> str:
    return re.sub(r"\W", "_", node_id.lower())


def _hashed(node_id: str) -> str:
    return shortened(PREFIX + sanitised(node_id), "_" + hashlib.sha256(node_id.encode()).hexdigest()[:8])


@lru_cache(maxsize=32_768)
def _spellings(node_id: str) -> tuple[frozenset[str], frozenset[str]]:
    """A node's names with the prefix, and without. A letter outside ASCII may be kept or written as `_`."""
    bare = frozenset({node_id.lower(), sanitised(node_id), re.sub(r"[^a-z0-9_]", "_", node_id.lower())})
    prefixed = {PREFIX + name for name in bare}
    return frozenset({*prefixed, *map(shortened, prefixed), _hashed(node_id)}), bare


def cte_names(node_ids: Iterable[str]) -> dict[str, str]:
    """`a_<id>`. Where ids collide or are too long a hash of the id is added, so no name depends on the nodes' order."""
    claims = defaultdict(list)
    for node_id in node_ids:
        claims[sanitised(node_id)].append(node_id)
    return {
        node_id: PREFIX + bare
        if len((PREFIX + bare).encode()) <= MAX_NAME_BYTES and len(claimants) == 1
        else _hashed(node_id)
        for bare, claimants in claims.items()
        for node_id in claimants
    }


def index(node_ids: Iterable[str]) -> dict[str, list[str]]:
    """The nodes that answer to each name in lower case."""
    found = defaultdict(list)
    for node_id in node_ids:
        for name in names_of(node_id):
            found[name].append(node_id)
    return dict(found)


def names_of(node_id: str) -> frozenset[str]:
    """Every name, in lower case, to which a node answers."""
    return frozenset.union(*_spellings(node_id))


def is_prefixed(name: str, node_id: str) -> bool:
    return name.lower() in _spellings(node_id)[0]


def named(name: str, node_ids: Collection[str], *, strict: bool = False) -> str | None:
    """The one of these nodes that a name in users' SQL stands for. Of several, an exact id wins unless `strict`."""
    for form, exact in enumerate((name.removeprefix(PREFIX), name)):
        found = [node_id for node_id in node_ids if name.lower() in _spellings(node_id)[form]]
        if len(found) > 1 and (strict or exact not in found):
            names = " or ".join(map(_hashed, found))
            raise FlowError(f'"{name}" could be any of the nodes {", ".join(found)}. Write {names}.')
        if found:
            return exact if len(found) > 1 else found[0]
    return None
