"""The table of docs/speed.md."""

import argparse
from itertools import chain
from pathlib import Path

from benchmarks import fetching, previews, scaling
from tests.support.postgres import Server, execute, load_fleet

DEVICES = {"1M": 200, "10M": 2000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="?", type=Path, help="Navixy's Tracks.yaml, to measure its preview too")
    tracks = parser.parse_args().tracks
    server = Server("shared_buffers = 2GB\nmax_wal_size = 8GB")
    try:
        urls = {size: server.url(f"fleet_{devices}") for size, devices in DEVICES.items()}
        for size, devices in DEVICES.items():
            execute(server.url(), f"CREATE DATABASE fleet_{devices}")
            load_fleet(urls[size], devices, hours=84)
            execute(urls[size], "VACUUM")
        execute(server.url(), "CHECKPOINT")
        print("| Work | Ours | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for row in chain(previews.rows(urls, tracks), fetching.rows(urls), scaling.rows(urls)):
            print(f"| {' | '.join(row)} |", flush=True)
    finally:
        server.close()


if __name__ == "__main__":
    main()
