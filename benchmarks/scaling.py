"""How the time to load, check and compile a chain of filters grows with its length; what an edit and an import cost."""

import compileall
import gc
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import cteflow_nb as cf
from cteflow_nb.compiler import memory, naming, query
from cteflow_nb.graph import order
from cteflow_nb.sql import lexer

SHORT, LONG = 200, 2_000
RUNS = 5
IBIS_SECONDS = 120
CACHES = (
    lexer.tokens,
    lexer._token,
    query.names_read,
    naming.sanitised,
    naming._spellings,
    order._sorted,
    memory._shared,
)

Row = tuple[str, str, str, str, str]


def chain(length: int) -> str:
    step = "- {{id: n{0}, type: filter, sources: [n{1}], params: {{dynamic_conditions: [speed > -{0}]}}}}"
    first = "- {id: n0, type: telematics, params: {table_name: tracking_data_core}}"
    return "\n".join(["cte_nodes:", first, *(step.format(n, n - 1) for n in range(1, length))])


def forget() -> None:
    memory.STORE.clear()
    for cached in CACHES:
        cached.cache_clear()
    gc.collect()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(*sides: Callable[[], float]) -> list[float]:
    """The sides take turns, so that a busy moment of the machine falls on each."""
    return [min(times) for times in zip(*([side() for side in sides] for _ in range(RUNS)), strict=True)]


def cold(length: int, db: cf.Database) -> float:
    def work() -> None:
        flow = cf.Flow.from_yaml(text, db)
        assert not flow.validate()
        flow.compile()

    text = chain(length)
    forget()
    return timed(work)


def mean_cold(length: int, db: cf.Database) -> float:
    """As many nodes in all as the long chain has: the best of short turns would be luckier than that of long ones."""
    return statistics.mean(cold(length, db) for _ in range(LONG // length))


def cold_check(flow: cf.Flow) -> float:
    forget()
    return timed(flow.validate)


def edit(flow: cf.Flow, node_id: str) -> float:
    def work() -> None:
        flow[node_id].dynamic_conditions = [f"speed > -{time.time_ns()}"]
        assert not flow.validate()

    return timed(work)


def _ibis(url: str, length: int) -> float:
    import ibis

    def work(filters: int) -> None:
        table = connection.table("tracking_data_core", database="raw_telematics_data")
        for n in range(1, filters):
            table = table.filter(table.speed > -n)
        connection.compile(table)

    connection = ibis.connect(url)
    work(2)  # it imports its compiler at the first use
    return timed(partial(work, length))


def ibis(url: str, length: int) -> float | str:
    """One run in a new process, or why there is no time."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_ibis, (url, length)).get(IBIS_SECONDS)
        except multiprocessing.TimeoutError:
            return f"over {IBIS_SECONDS} s"
        except RecursionError:
            return "RecursionError"


def importing(statement: str) -> float:
    script = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return float(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)


def shown(seconds: float | str) -> str:
    if isinstance(seconds, str):
        return seconds
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def rows(urls: Mapping[str, str]) -> Iterator[Row]:
    url = urls["1M"]
    with cf.connect(url) as db:
        long, short = best(partial(mean_cold, LONG, db), partial(mean_cold, SHORT, db))
        work = f"Load, validate and compile {LONG:,} nodes"
        yield work, shown(long), f"{SHORT} nodes: {shown(short)}", f"{long / short:.1f} times", "at most 12 times"
        for length, ours in ((SHORT, short), (LONG, long)):
            theirs = ibis(url, length)
            ratio = "" if isinstance(theirs, str) else _against(ours, theirs)
            yield f"The same chain of {length:,} nodes", shown(ours), f"Ibis: {shown(theirs)}", ratio, ""
        flow = cf.Flow.from_yaml(chain(LONG), db)
        whole, *edits = best(partial(cold_check, flow), partial(edit, flow, f"n{LONG - 1}"), partial(edit, flow, "n1"))
        for place, seconds in zip(("last", "first"), edits, strict=True):
            work = f"Edit the {place} filter of {LONG:,} nodes, and validate"
            yield work, shown(seconds), f"a cold check: {shown(whole)}", _against(seconds, whole), ""
    compileall.compile_dir(cf.__path__[0], quiet=1)  # as pip does on installing
    ours, pandas = best(partial(importing, "from cteflow_nb import Flow, connect"), partial(importing, "import pandas"))
    yield "Import `Flow` and `connect`", shown(ours), f"pandas: {shown(pandas)}", f"{ours / pandas:.2f} times", ""


def _against(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f} times faster" if ours <= theirs else f"{ours / theirs:.1f} times slower"


def main() -> None:
    """No row is read, so a small fleet does as well as a large one."""
    from tests.support.postgres import Server, load_fleet

    server = Server()
    try:
        load_fleet(server.url())
        print("| Work | Ours | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for row in rows({"1M": server.url()}):
            print(f"| {' | '.join(row)} |", flush=True)
    finally:
        server.close()


if __name__ == "__main__":
    main()
