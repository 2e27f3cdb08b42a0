"""When a schedule runs: in Python, in SQL, and by pg_cron's ticks."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile

import psycopg
import pytest
import pytz

import cteflow_nb as cf
from cteflow_nb.compiler import schedules
from cteflow_nb.sql import cron_ticks

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture(scope="module")
def in_sql(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True, cursor_factory=psycopg.RawCursor, options="-c jit=off") as link:
        yield lambda cron, after, until: [run for (run,) in link.execute(cron_ticks.runs_between(cron), [after, until])]


def in_python(cron, after, until):
    return list(takewhile(lambda run: run <= until, cron.runs(after)))


def fires(ticks, instant):
    """Whether a line of numbers and ranges, with one field of days at most, fires at an instant."""
    values = instant.minute, instant.hour, instant.day, instant.month, instant.isoweekday() % 7
    assert "*" in ticks.split()[2::2]
    return all(
        field == "*" or any(int(term.split("-")[0]) <= value <= int(term.split("-")[-1]) for term in field.split(","))
        for field, value in zip(ticks.split(), values, strict=True)
    )


@pytest.mark.parametrize(
    ("line", "zone", "after", "runs"),
    [
        # Berlin goes from 02:00 to 03:00 at 01:00 GMT on 31 March, and from 03:00 to 02:00 at 01:00 GMT on 27 October.
        ("30 2 * * *", "Europe/Berlin", "2024-03-30 00:00", ["2024-03-30 01:30", "2024-03-31 01:00", "2024-04-01 00:30"]),
        ("30 2 * * *", "Europe/Berlin", "2024-10-26 00:00", ["2024-10-26 00:30", "2024-10-27 00:30", "2024-10-28 01:30"]),
        ("30 2 * * *", "Europe/Berlin", "2024-10-27 01:10", ["2024-10-28 01:30"]),
        ("0,30 2,3 * * *", "Europe/Berlin", "2024-03-31 00:00", ["2024-03-31 01:00", "2024-03-31 01:30", "2024-04-01 00:00"]),
        ("30 * * * *", "Europe/Berlin", "2024-10-27 00:00", ["2024-10-27 00:30", "2024-10-27 01:30", "2024-10-27 02:30"]),
        ("30 * * * *", "Europe/Berlin", "2024-03-31 00:00", ["2024-03-31 00:30", "2024-03-31 01:30"]),
        # Lord Howe goes from 02:00 to 02:30 at 15:30 GMT on 5 October, and from 02:00 to 01:30 at 15:00 GMT on 6 April.
        ("15 2 * * *", "Australia/Lord_Howe", "2024-10-04 00:00", ["2024-10-04 15:45", "2024-10-05 15:30", "2024-10-06 15:15"]),
        ("45 1 * * *", "Australia/Lord_Howe", "2024-04-06 00:00", ["2024-04-06 14:45", "2024-04-07 15:15"]),
        # Santiago had no midnight on Sunday 8 September.
        ("@weekly", "America/Santiago", "2024-09-02 00:00", ["2024-09-08 04:00", "2024-09-15 03:00"]),
        ("@monthly", "Asia/Kathmandu", "2024-02-20 00:00", ["2024-02-29 18:15"]),
        # The 13th or a Friday; and then an odd day that is a Friday.
        ("0 12 13 * FRI", "Asia/Kolkata", "2024-08-08 00:00", ["2024-08-09 06:30", "2024-08-13 06:30", "2024-08-16 06:30"]),
        ("0 12 */2 * fri", "Asia/Kolkata", "2024-08-08 00:00", ["2024-08-09 06:30", "2024-08-23 06:30"]),
        ("50/5 0 * Jan sat-sun", "Asia/Tokyo", "2024-01-05 00:00", ["2024-01-05 15:50", "2024-01-05 15:55", "2024-01-06 15:50"]),
    ],
)  # fmt: skip
def test_runs_keep_to_the_local_clock(in_sql, line, zone, after, runs):
    after, runs, cron = at(after), list(map(at, runs)), schedules.calendar(line, zone)
    assert [run.astimezone(UTC) for run in schedules.outlook(line, zone, after, len(runs)).next_runs] == runs
    assert in_sql(cron, after, runs[-1]) == runs
    assert all(fires(cron_ticks.ticks(cron, after), run) for run in runs)


ZONES = """Europe/Berlin Europe/Dublin America/New_York America/St_Johns America/Santiago America/Havana America/Nuuk
Australia/Lord_Howe Australia/Adelaide Pacific/Chatham Africa/Casablanca Africa/Cairo Antarctica/Troll Asia/Beirut"""


def drawn(rng, least, most, near):
    """A field's text, and its values."""
    first, last = sorted(rng.choices(range(least, most + 1), k=2))
    step, some = rng.randint(2, 7), {*rng.sample(near, rng.randint(1, 2)), first}
    return rng.choice(
        [
            ("*", range(least, most + 1)),
            (f"*/{step}", range(least, most + 1, step)),
            (f"{first}-{last}/{step},{near[0]}", {*range(first, last + 1, step), near[0]}),
            *[(",".join(map(str, some)), some)] * 2,
        ]
    )


def by_pytz(fields, zone, after, until):
    (_, minutes), (_, hours), (day_text, days), (_, months), (weekday_text, weekdays) = fields
    both, runs = "*" in (day_text[0], weekday_text[0]), set()
    for day in (after.date() + DAY * ahead for ahead in range(-2, (until - after).days + 3)):
        if day.month in months and (all if both else any)([day.day in days, day.isoweekday() % 7 in weekdays]):
            for wall in (datetime(day.year, day.month, day.day, hour, minute) for hour in hours for minute in minutes):
                while True:
                    try:
                        runs.add(zone.localize(wall, is_dst=None).astimezone(UTC))
                    except pytz.AmbiguousTimeError:
                        twice = sorted(zone.localize(wall, is_dst=summer).astimezone(UTC) for summer in (True, False))
                        runs.update(twice if len(hours) == 24 else twice[:1])
                    except pytz.NonExistentTimeError:
                        if len(hours) < 24:
                            wall += MINUTE
                            continue
                    break
    return sorted(run for run in runs if after < run <= until)


@pytest.mark.parametrize("name", ZONES.split())
def test_python_sql_and_pytz_agree_across_changes_of_the_clocks_however_late_the_ticks(in_sql, name):
    rng, zone, compared = random.Random(name), pytz.timezone(name), 0
    changes = [change.replace(tzinfo=UTC) for change in zone._utc_transition_times if change.year == 2024]
    for change in changes * 5:
        wall = (change - MINUTE).astimezone(zone)
        fields = [
            drawn(rng, 0, 59, [0, 15, 30, 45, 59]),
            drawn(rng, 0, 23, [(wall.hour + 1) % 24, wall.hour]),
            drawn(rng, 1, 31, [wall.day, (wall + DAY).day]),
            drawn(rng, 1, 12, [wall.month] * 2),
            drawn(rng, 0, 6, [wall.isoweekday() % 7, (wall.isoweekday() + 1) % 7]),
        ]
        cron = schedules.calendar(" ".join(text for text, _ in fields), name)
        close = [change + timedelta(seconds=rng.uniform(-5400, 5400)) for _ in range(2)]
        cuts = sorted([change - DAY, change, *close, change + DAY])
        expected = by_pytz(fields, zone, cuts[0], cuts[-1])
        assert [run for span in pairwise(cuts) for run in in_python(cron, *span)] == expected, cron.line
        assert [run for span in pairwise(cuts) for run in in_sql(cron, *span)] == expected, cron.line
        ticks = cron_ticks.ticks(cron, change - 100 * DAY)
        assert all(fires(ticks, run) for run in expected), (cron.line, ticks)
        compared += len(expected)
    assert compared > 10


@pytest.mark.parametrize(
    ("line", "zone", "ticks"),
    [
        ("30 2 1,15 * MON", "UTC", "30 2 1,15 * 1"),
        ("30 2 * * *", "America/Sao_Paulo", "30 5 * * *"),
        ("0 1 * * mon", "Asia/Kolkata", "30 19 * * 0"),
        ("0 6 * * 1-5", "Europe/Berlin", "0 4-5 * * 1-5"),
        ("30 2 * * *", "Europe/Berlin", "0,30 0-1 * * *"),
        ("@yearly", "Asia/Tokyo", "0 15 31 12 *"),
        ("@hourly", "Australia/Lord_Howe", "0,30 * * * *"),
    ],
)
def test_pg_cron_ticks_only_when_a_run_could_be_due(line, zone, ticks):
    assert cron_ticks.ticks(schedules.calendar(line, zone), at("2024-01-01")) == ticks


def test_a_scheduler_in_an_unknown_zone_ticks_in_each_quarter_of_an_hour():
    assert (
        cron_ticks.ticks(schedules.calendar("20 2 * * *", "UTC"), at("2024-01-01"), gmt=False) == "5,20,35,50 * * * *"
    )


@pytest.mark.parametrize(
    ("line", "zone", "words"),
    [
        (None, "", "At 00:00 every day (UTC)"),
        ("30 2 * * mon-fri", "europe/berlin", "At 02:30 on Monday through Friday (Europe/Berlin)"),
        ("0 0 1-31 * mon", "UTC", "At 00:00 every day (UTC)"),
        ("0 0 22 * *", "UTC", "At 00:00 on the 22nd day of every month (UTC)"),
    ],
)
def test_a_schedule_is_put_in_words(line, zone, words):
    assert schedules.outlook(line, zone).words == words


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("0 0 * * * *", "has five fields"),
        ("daily", "has five fields"),
        ("@reboot", "one of: @hourly"),
        ("60 0 * * *", '"60" cannot be the minute. Write 0 to 59'),
        ("0 24 * * *", '"24" cannot be the hour'),
        ("0 0 L * *", '"L" cannot be the day of the month'),
        ("0 0 * 0 *", "1 to 12 or jan to dec"),
        ("0 0 * * 1#2", "cannot be the day of the week"),
        ("1,,2 0 * * *", '"" cannot be the minute'),
        ("٣ 0 * * *", "cannot be the minute"),
        ("0 22-2 * * *", "Write 22-23,0-2"),
        ("*/90 * * * *", "from 1 to 60"),
        ("*/0 * * * *", "from 1 to 60"),
        ("0 0 30 2 *", "would never run"),
        (5, "must be text"),
    ],
)
def test_a_bad_line_is_refused_with_the_cause(line, says):
    with pytest.raises(cf.FlowError, match=r"^schedule, cron: ") as caught:
        schedules.outlook(line, "UTC")
    assert says in str(caught.value)


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("{cron: 30 2 * * *}", []),
        ("{cron: 61 2 * * *, timezone: Berlin}", [("error", '"61" cannot be'), ("error", '"Europe/Berlin"')]),
        ("{cron: 30 2 * * *, time_zone: Asia/Tokyo}", [("error", 'Did you mean "timezone"')]),
        ("{cron: 30 2 * * *, retries: 2}", [("warning", '"retries" has no effect')]),
        ("{cron: [1, 2]}", [("error", "must be text")]),
        ("30 2 * * *", [("error", "write it as schedule: {cron:")]),
    ],
)
def test_a_bad_schedule_is_a_problem_and_stays_in_the_file(text, problems):
    flow = cf.Flow.from_yaml(f"version: 2\ncte_nodes: []\nschedule: {text}\n")
    flow.custom("SELECT 1 AS n")
    found = flow.validate()
    assert [(problem.field, problem.severity) for problem in found] == [("schedule", kind) for kind, _ in problems]
    assert all(words in str(problem) for problem, (_, words) in zip(found, problems, strict=True))
    assert f"schedule: {text}\n" in flow.to_yaml()


def test_an_edit_keeps_what_it_is_not_given():
    document = cf.Flow.from_yaml("version: 2\ncte_nodes: []\nschedule: {cron: '@daily', owner: me}\n")._state.document
    edited = schedules.put(document, timezone="asia/tokyo")
    assert edited.schedule == {"cron": "@daily", "owner": "me", "timezone": "Asia/Tokyo"}
    assert schedules.put(schedules.clear(edited), " 5  4 * * * ").schedule == {"cron": "5 4 * * *", "timezone": "UTC"}
