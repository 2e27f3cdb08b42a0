"""Connected components in SQL, by randomised contraction (Bögeholz, Brand and Todor, 2020).

In each round every vertex takes a new number from a random permutation, and becomes the least of itself and its
neighbours. That removes at least a quarter of the vertices on average, whatever the graph's shape, so the rounds grow
with the logarithm of a chain's length, and their tables shrink as they go.
"""

import itertools
import random

from cteflow_nb.ontology.workshop import Made, Workshop

PRIME = 2**31 - 1
"""Vertices are numbered below it, so that a product of two fits a bigint."""


def components(shop: Workshop, links: Made) -> Made:
    """From pairs `(a, b)` to `(vertex, component)`, for each vertex of a pair. It drops `links`."""
    chance = random.Random(0)
    rounds: list[Made] = []
    while links.rows or not rounds:
        shuffled = f"(%s * {chance.randrange(1, PRIME)} + {chance.randrange(PRIME)}) %% {PRIME}"
        least = shop.make(
            "least",
            f"SELECT a AS vertex, least({shuffled % 'a'}, min({shuffled % 'b'})) AS component "
            f"FROM (SELECT a, b FROM {links} UNION ALL SELECT b, a FROM {links}) AS both_ways GROUP BY a",
        )
        shrunk = shop.make(
            "links",
            "SELECT DISTINCT least(x.component, y.component) AS a, greatest(x.component, y.component) AS b "
            f"FROM {links} JOIN {least} AS x ON x.vertex = a JOIN {least} AS y ON y.vertex = b "
            "WHERE x.component <> y.component",
        )
        shop.drop(links)
        rounds.append(least)
        links = shrunk
    later = rounds.pop()
    for level, earlier in zip(itertools.count(1), reversed(rounds)):
        # A component that was whole after this round keeps that number, set apart from those of the other rounds.
        joined = shop.make(
            "components",
            f"SELECT e.vertex, coalesce(l.component, e.component + {level * PRIME}) AS component "
            f"FROM {earlier} AS e LEFT JOIN {later} AS l ON l.vertex = e.component",
        )
        shop.drop(earlier, later)
        later = joined
    shop.drop(links)
    return later
