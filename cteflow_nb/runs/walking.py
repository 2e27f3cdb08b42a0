"""Visit units in an order that keeps to what they need, several at once."""

import graphlib
import heapq
from collections.abc import Callable, Mapping, Set
from concurrent import futures

from cteflow_nb.engines import jobs
from cteflow_nb.graph.handling import End


def walk(needs: Mapping[End, Set[End]], visit: Callable[[End], None], workers: int) -> None:
    """Of those that are ready, the first that `needs` lists goes first."""
    rank, sorter = {unit: at for at, unit in enumerate(needs)}, graphlib.TopologicalSorter(needs)
    sorter.prepare()
    ready: list[tuple[int, End]] = []
    under_way: dict[futures.Future[None], End] = {}

    def start(unit: End) -> None:
        under_way[jobs.start(lambda _: visit(unit), jobs.Job())] = unit

    try:
        while sorter.is_active():
            for unit in sorter.get_ready():
                heapq.heappush(ready, (rank[unit], unit))
            if not under_way and (workers == 1 or len(ready) == 1):  # nothing could go beside it
                visit(unit := heapq.heappop(ready)[1])
                sorter.done(unit)
                continue
            while ready and len(under_way) < workers:
                start(heapq.heappop(ready)[1])
            for future in futures.wait(under_way, return_when=futures.FIRST_COMPLETED).done:
                sorter.done(under_way.pop(future))
                future.result()
    finally:
        futures.wait(under_way)
