"""What a designer counts by itself, and when it is asked to."""

import pytest

import cteflow_nb as cf
from tests.support.designer import eventually
from tests.support.postgres import execute

SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture
def counted(show):
    def opened(flow):
        page = show(flow).checked()
        page.until(lambda: page.status["counting"] is None)
        return page

    return opened


def test_every_sound_step_is_counted_and_only_what_changed_again(flow, counted):
    numbers = flow.custom("SELECT n, n % 2 AS odd FROM generate_series(1, 9) AS g (n)", id="numbers")
    numbers.filter("n > 5", id="big").join(numbers, on="odd", id="paired")
    numbers.filter("nope", id="broken")
    page = counted(flow)
    assert {key: size["rows"] for key, size in page.sizes.items()} == {"numbers": 9, "big": 4, "paired": 18}
    assert page.sizes["paired"]["join"]["times"] == 4.5
    first = page.sizes["numbers"]["at"]
    flow["big"].dynamic_conditions = ["n > 8"]
    page.until(lambda: page.sizes["paired"]["rows"] == 5)
    assert page.sizes["numbers"]["at"] == first


def test_a_costly_step_is_estimated_until_the_user_asks(postgres, postgres_url, counted):
    flow = cf.Flow(db=postgres)
    flow.custom("SELECT 1 AS n FROM generate_series(1, 3000) a, generate_series(1, 2000) b WHERE a + b < 9", id="wide")
    flow["wide"].custom("SELECT pg_sleep(100) FROM wide", id="slow")
    page = counted(flow)
    assert [size["estimated"] for size in page.sizes.values()] == [True, True]
    page.count()
    page.until(lambda: not page.sizes["wide"]["estimated"])
    assert page.sizes["wide"]["rows"] == 28
    eventually(lambda: execute(postgres_url, SLEEPING), [(1,)])
    page.stop_counting()
    eventually(lambda: execute(postgres_url, SLEEPING), [(0,)])
    assert (page.status["counting"], page.sizes["slow"]["estimated"]) == (None, True)


def test_a_preview_overrules_a_guess_and_lets_a_costly_step_be_counted(postgres, counted):
    flow = cf.Flow(db=postgres)
    costly = "SELECT n FROM generate_series(1, 500) AS g (n) WHERE n + 0 = n + 0 * n AND (n > 0 OR n IN ({}))"
    never_run = "SELECT sum(a + b + n) FROM generate_series(1, 9000) a, generate_series(1, 9000) b"
    flow.custom(costly.format(never_run), id="quick")
    flow.custom(costly.format(never_run) + " AND (n < 200 OR pg_sleep(n) IS NULL)", id="slow")
    page = counted(flow)
    assert page.sizes == {}
    page.preview(node="quick")
    page.until(lambda: page.sizes["quick"]["rows"] == 500 and page.status["counting"] is None)
    page.preview(node="slow")
    page.until(lambda: "slow" in page.sizes and page.status["counting"] is None)
    assert [(page.sizes[key]["rows"], page.sizes[key]["orMore"]) for key in ("quick", "slow")] == [
        (500, False),
        (100, True),
    ]
