"""How the time to load, check and compile a chain of filters grows with its length."""

import time
from collections.abc import Callable

import cteflow_nb as cf
from tests.support.postgres import Server, load_fleet


def chain(length: int) -> str:
    step = "- {{id: n{0}, type: filter, sources: [n{1}], params: {{dynamic_conditions: [speed > -{0}]}}}}"
    first = "- {id: n0, type: telematics, params: {table_name: tracking_data_core}}"
    return "\n".join(["cte_nodes:", first, *(step.format(n, n - 1) for n in range(1, length))])


def best(work: Callable[[cf.Flow], object], length: int, db: cf.Database | None) -> float:
    times = []
    for run in range(3):
        text = chain(length).replace("speed >", f"speed + {run} >")  # new text, so that no cache of ours is warm
        start = time.perf_counter()
        work(cf.Flow.from_yaml(text, db))
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    server = Server()
    try:
        load_fleet(server.url())
        with cf.connect(server.url()) as db:
            print("| Work | 200 nodes | 2,000 nodes | Ratio |\n|---|---|---|---|")
            for name, work, connection in (
                ("Load and compile, with no connection", cf.Flow.compile, None),
                ("Load and compile, on PostgreSQL", cf.Flow.compile, db),
                ("Load and preview, on PostgreSQL", cf.Flow.preview, db),
            ):
                short, long = best(work, 200, connection), best(work, 2000, connection)
                print(f"| {name} | {short:.2f} s | {long:.2f} s | {long / short:.1f} |")
    finally:
        server.close()


if __name__ == "__main__":
    main()
