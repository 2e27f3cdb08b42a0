"""A run as text, as HTML and as a bar."""

import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from cteflow_nb.errors import FlowError
from cteflow_nb.runs.reports import GroupReport, Snapshot, StepReport
from cteflow_nb.views import progress
from cteflow_nb.views.run import Bar, as_html, as_text

STEPS = (
    StepReport("points", "done", 12_000, 3, 1.5, 1),
    StepReport("fast", "failed", None, None, 0.25, 3, "no column.\nMend it."),
    StepReport("out"),
)


def snapshot(*steps, **changes):
    made = Snapshot("id", "nightly", "failed", False, True, 2, {one.id: one for one in steps}, {}, None, None, False)
    return replace(made, **changes)


def test_text_has_a_line_for_each_step_and_container():
    groups = {"each": GroupReport.of("each", STEPS[:2], 2, 5)}
    assert as_text(snapshot(*STEPS, groups=groups, error=FlowError(STEPS[1].message))).splitlines() == [
        "Run of nightly: failed. 1 of 3 steps done, 1 failed, 1 waiting, in 2.00 s.",
        "  points  done     12,000 rows  1.50 s",
        "  fast    failed                0.25 s  Attempt 3. no column.",
        "      Mend it.",
        "  out     waiting",
        "  [each]  failed                1.75 s  1 of 2 steps done, pass 2 of 5",
    ]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"simulated": True}, "Simulation of nightly"),
        ({"writes": False}, "Run without writing of nightly"),
        ({"status": "running", "stopping": "paused"}, "nightly: pausing."),
        ({"closed": True}, "failed, closed."),
        ({"error": FlowError("the condition is wrong")}, "the condition is wrong"),
    ],
)
@pytest.mark.parametrize("view", [as_text, as_html])
def test_what_is_not_of_one_step_is_said_too(view, changes, words):
    assert words in view(snapshot(**changes))


def test_users_text_stays_text_and_a_status_is_a_word():
    odd = "<script>&\x1b[31m"
    run = snapshot(StepReport(odd, "failed", message=odd), flow=odd, error=FlowError(f"also {odd}"))
    page = ElementTree.fromstring(as_html(run))
    assert page.find(".//script") is None
    name, status, *_, message = ("".join(cell.itertext()) for cell in page.iter("td"))
    assert (name, status.split()[1], message) == ("<script>& [31m", "failed", "<script>& [31m")
    assert "\x1b" not in as_text(run)


def test_a_long_run_is_cut_but_never_at_its_failure():
    lines = as_text(snapshot(*(StepReport(f"s{n}", "failed" if n == 400 else "done") for n in range(500)))).splitlines()
    assert (lines[-2].split(), lines[-1]) == (["s400", "failed"], "And 440 more steps, in run.steps.")


def test_the_bar_is_drawn_on_a_terminal_alone_and_erased(monkeypatch, capsys):
    steps = (StepReport("a", "done"), StepReport("b", "running"), StepReport("c"), StepReport("d", "skipped"))
    run = snapshot(*steps, status="running", groups={"each": GroupReport.of("each", steps[:2], 2, 5)})

    def drawn():
        with Bar(lambda: run) as bar:
            bar.show()
        return capsys.readouterr().err

    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    assert drawn() == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    # The loop has done 3 of its 10, which makes 0.6 of its two steps. With d, that is 1.6 of 4.
    assert drawn() == f"\r{'█' * 8}{'░' * 12} 2 of 4 steps · 2 s · each: pass 2 of 5 · b\x1b[K\r\x1b[K"
    monkeypatch.setenv("COLUMNS", "28")
    assert drawn() == f"\r{'█' * 8}{'░' * 12} 2 of 4\x1b[K\r\x1b[K"
