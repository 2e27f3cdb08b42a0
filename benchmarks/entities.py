"""Entity resolution on DuckDB, beside Splink's deterministic link and clustering of the same records.

Both start from the raw table, and end with a table of each record's cluster. The two take turns, and the best time of
each counts.
"""

import argparse
import logging
import time
import warnings

import duckdb
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

import cteflow_nb as cf

# In each 100,000 records: a cluster of 500 with one address, 40 chains of 50, 4,000 chains of 5, and pairs and singles.
PEOPLE = """
CREATE SCHEMA clean;
CREATE TABLE clean.people AS
WITH placed AS (SELECT n, n % 100000 AS place FROM range({count}) AS r (n)),
sized AS (SELECT n, place,
                 CASE WHEN place < 2500 THEN 50 WHEN place < 22500 THEN 5 WHEN place < 60000 THEN 2 ELSE 1 END AS size
          FROM placed),
keyed AS (SELECT n, n - n % size % 2 AS tax,
                 CASE WHEN place < 500 THEN n - place WHEN n % size = 0 THEN n ELSE n - (n % size + 1) % 2 END AS mail
          FROM sized)
SELECT n AS id, 'Person ' || n AS name,
       CASE WHEN n % 2 = 0 THEN printf('%011d', tax) ELSE printf('%09d-%02d', tax // 100, tax % 100) END AS cpf,
       CASE WHEN n % 3 = 0 THEN 'Mail' ELSE 'mail' END || mail || '@example.com' AS email
FROM keyed ORDER BY hash(n)
"""
ONTOLOGY = """
nodes:
  - {label: Person, source: clean/people, id_field: id, er_fields: [cpf, email], properties: [id, name, cpf, email]}
"""
NORMALIZED = """
CREATE TABLE normalized AS SELECT id AS unique_id, name, regexp_replace(cpf, '[^0-9]+', '', 'g') AS cpf,
  regexp_replace(lower(trim(email)), '[+][^@]*@', '@') AS email FROM clean.people
"""


def ours(connection: duckdb.DuckDBPyConnection) -> str:
    with warnings.catch_warnings(action="ignore", category=cf.FlowWarning):  # the large clusters are reported
        cf.Ontology.from_yaml(ONTOLOGY, cf.connect(connection)).resolve()
    return "SELECT CAST(record_id AS bigint) AS id, entity_id AS cluster FROM ontology.person_records"


def splinks(connection: duckdb.DuckDBPyConnection) -> str:
    connection.execute(NORMALIZED)
    settings = SettingsCreator(
        "dedupe_only", blocking_rules_to_generate_predictions=[block_on("cpf"), block_on("email")]
    )
    linker = Linker(DuckDBAPI(connection).register("normalized"), settings, log_level=None)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(linker.inference.deterministic_link())
    return f"SELECT unique_id AS id, cluster_id AS cluster FROM {clusters.physical_name}"


def timed(way, count: int) -> tuple[float, tuple]:
    """The seconds, and a fingerprint of the clusters."""
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; {PEOPLE.format(count=count)}")
        started = time.perf_counter()
        select = way(connection)
        seconds = time.perf_counter() - started
        firsts = f"SELECT id, min(id) OVER (PARTITION BY cluster) AS first FROM ({select})"
        return seconds, connection.execute(
            f"SELECT count(DISTINCT first), sum(hash(id, first)) FROM ({firsts})"
        ).fetchone()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--turns", type=int, default=3)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    cases = [(ours, given.records // 10), (ours, given.records), (splinks, given.records), (ours, given.records * 10)]
    turns = [[timed(*case) for case in cases] for _ in range(given.turns)]
    (tenth, _), (whole, found), (theirs, expected), (tenfold, _) = map(min, zip(*turns, strict=True))
    assert found == expected, "the clusters differ"
    print(f"{found[0]:,} clusters: {whole:.2f} s, Splink {theirs:.2f} s, ratio {whole / theirs:.2f}")
    print(f"A tenth of them: {tenth:.2f} s, so ten times the records take {whole / tenth:.1f} times as long")
    print(f"Ten times as many: {tenfold:.2f} s, which is {tenfold / whole:.1f} times as long")


if __name__ == "__main__":
    main()
