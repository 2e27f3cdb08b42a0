"""Cards are 180 by 88. An open container reaches 16 past its members, and 44 above them."""

import random
from itertools import combinations

import pytest

from tests.canvas.flows import drawn, note
from tests.canvas.page import Refused, ids

SIDES = ("left", "centre", "right", "top", "middle", "bottom")
ACTIONS = ("all", "selection", "apart", "grid", "across", "down", *SIDES)


def tidy(page, action, *nodes, **more):
    return page.tidy(action=action, ids=ids(*nodes, **more), title="Tidy")


def items(page):
    """The left, top, right and bottom of each container, and of each card that is in none."""
    grouped = {}
    for card in page.cards.values():
        grouped.setdefault(card["container"] or card["id"], []).append((card["x"], card["y"]))
    found = {}
    for key, places in grouped.items():
        xs, ys = zip(*places, strict=True)
        if key in page.containers and not page.containers[key]["collapsed"]:
            found[key] = min(xs) - 16, min(ys) - 44, max(xs) + 196, max(ys) + 104
        else:
            found[key] = min(xs), min(ys), min(xs) + 180, min(ys) + 88
    return found


def touch(a, b, axis):
    return a[axis] < b[axis + 2] and b[axis] < a[axis + 2]


def overlaps(page):
    return [(p, q) for (p, a), (q, b) in combinations(items(page).items(), 2) if touch(a, b, 0) and touch(a, b, 1)]


def test_tidy_all_goes_left_to_right_and_keeps_the_order_and_the_corner(show):
    page = show(drawn({"a": (1300, 500), "low": (1000, 900), "high": (1700, 600)}, [("a", "low"), ("a", "high")]))
    assert tidy(page, "all")
    assert page.places() == {"a": (1000, 560), "high": (1220, 500), "low": (1220, 620)}


def test_tidy_selection_keeps_its_corner_and_moves_down_only_what_it_covers(show):
    places = {"a": (100, 700), "b": (500, 100), "covered": (330, 110), "under": (330, 250), "far": (900, 100)}
    page = show(drawn(places, [("a", "b")]))
    tidy(page, "selection", "a", "b")
    assert page.places() == {
        "a": (100, 100),
        "b": (320, 100),
        "covered": (330, 220),
        "under": (330, 340),
        "far": (900, 100),
    }


def test_a_container_that_grows_as_its_members_are_tidied_covers_no_other_card(show):
    places = {"a": (0, 0), "b": (0, 120), "c": (0, 240), "d": (0, 360), "other": (220, 160)}
    edges = [("a", "b"), ("b", "c"), ("b", "d")]
    page = show(drawn(places, edges, containers=[{"id": "g", "members": list("abcd")}]))
    tidy(page, "selection", *"abcd")
    assert [page.cards[key]["x"] for key in "abcd"] == [0, 220, 440, 440]
    assert overlaps(page) == []


@pytest.mark.parametrize(
    ("side", "card", "member"),
    [
        ("left", (0, 0), (16, 344)),
        ("centre", (324, 0), (214, 344)),
        ("right", (648, 0), (412, 344)),
        ("top", (0, 0), (412, 44)),
        ("middle", (0, 180), (412, 194)),
        ("bottom", (0, 360), (412, 344)),
    ],
)
def test_aligning_takes_a_container_as_one_item(show, side, card, member):
    places = {"a": (0, 0), "b": (412, 344), "c": (632, 344), "still": (7, 900)}  # the box is 396..828 by 300..448
    page = show(drawn(places, containers=[{"id": "g", "members": ["b", "c"]}]))
    tidy(page, side, "a", "b")
    assert page.places() == {"a": card, "b": member, "c": (member[0] + 220, member[1]), "still": (7, 900)}


def test_distributing_keeps_the_ends_and_evens_the_gaps(show):
    page = show(drawn({"a": (0, 0), "b": (200, 900), "c": (1000, 100), "d": (1200, 200)}))
    tidy(page, "across", *"dcba")
    tidy(page, "down", *"abcd")
    assert page.places() == {"a": (0, 0), "b": (400, 900), "c": (800, 300), "d": (1200, 600)}


@pytest.mark.parametrize(("action", "nodes"), [("left", "a"), ("selection", "a"), ("across", "abc"), ("down", "ab")])
def test_too_few_items_are_refused(show, action, nodes):
    page = show(drawn({"a": (0, 0), "b": (300, 200), "c": (600, 500)}, containers=[{"members": ["b", "c"]}]))
    with pytest.raises(Refused, match="or more selected items"):
        tidy(page, action, *nodes)


def test_the_grid_parts_what_it_makes_collide(show):
    page = show(drawn({"a": (9, -9), "b": (-11, 85)}, notes=[note("n", 611, 29)]))
    tidy(page, "grid")
    assert page.places() == {"a": (0, 0), "b": (-20, 120), "n": (620, 20)}


def test_a_note_that_reaches_above_its_step_does_not_lift_it_over_another(show):
    page = show(drawn({"upper": (0, 0), "lower": (100, 40)}, notes=[note("n", 250, -50, 100, 120)]))
    tidy(page, "apart")
    assert page.places() == {"upper": (0, 0), "lower": (100, 210), "n": (250, 120)}


def test_notes_and_highlights_follow_their_steps(show):
    own = {"notes": [note("on", 910, 530), note("far", 0, 2000)], "highlights": [note("around", 880, 480, 220, 128)]}
    page = show(drawn({"a": (0, 0), "b": (900, 500)}, [("a", "b")], **own))
    tidy(page, "all")
    assert page.places() == {"a": (0, 0), "b": (220, 0), "on": (230, 30), "around": (200, -20), "far": (0, 2000)}


def test_a_highlight_stays_around_several_steps_and_never_shrinks_away(show):
    own = {"highlights": [note("wide", -20, -20, 1120, 628), note("tight", 85, 40, 910, 510)]}
    page = show(drawn({"a": (0, 0), "b": (900, 500)}, **own))
    tidy(page, "left", "a", "b")
    assert [page.annotations[key]["width"] for key in ("wide", "tight")] == [220, 40]


def test_a_collapsed_container_takes_one_cards_room_and_carries_its_members(show):
    places = {"a": (0, 0), "b": (700, 700), "hidden": (1500, 900), "c": (50, 300)}
    box = {"members": ["b", "hidden"], "collapsed": True}
    page = show(drawn(places, [("a", "b"), ("b", "hidden"), ("hidden", "c")], containers=[box]))
    tidy(page, "all")
    assert page.places() == {"a": (0, 0), "b": (220, 0), "hidden": (1020, 200), "c": (440, 0)}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("fraction", [0, 0.37])
def test_each_action_is_one_undo_step_and_a_repeat_is_none(show, action, fraction):
    places = {"a": (13 + fraction, 7), "b": (50, 41 - fraction), "c": (900 - fraction, 333 + fraction)}
    page = show(drawn(places, [("a", "b"), ("b", "c")], notes=[note("n", 910, 340)]))
    before = page.flow.to_yaml()
    assert tidy(page, action, *"abc")
    assert not tidy(page, action, *"abc")
    assert page.titles() == ["Tidy"]
    page.travel(steps=-1)
    assert page.flow.to_yaml() == before


def scattered(seed):
    chance = random.Random(seed)
    names = [f"n{at}" for at in range(chance.randint(4, 25))]
    places = {name: (chance.randint(-400, 900), chance.randint(-300, 600)) for name in names}
    edges = [edge for edge in combinations(names, 2) if chance.random() < 2.5 / len(names)]
    loose = chance.sample(names, len(names))
    boxes = [{"members": loose[at : at + 2], "collapsed": chance.random() < 0.5} for at in range(0, len(names) // 3, 2)]
    notes = [note(f"note{at}", chance.randint(-400, 900), chance.randint(-300, 600)) for at in range(seed % 4)]
    return drawn(places, edges, containers=boxes, notes=notes), edges


@pytest.mark.parametrize("action", ["all", "apart", "grid"])
def test_random_flows_end_with_no_overlaps(show, action):
    for seed in range(40):
        flow, edges = scattered(seed)
        page = show(flow)
        before, cards = items(page), page.cards
        tidy(page, action)
        after = items(page)
        assert overlaps(page) == [], seed
        if action == "all":
            for axis in (0, 1):
                assert min(box[axis] for box in after.values()) == min(box[axis] for box in before.values()), seed
            free = [edge for edge in edges if all(end in after for end in edge)] if not page.containers else []
            assert all(after[source][2] < after[target][0] for source, target in free), seed
        if action == "grid":
            assert all(x % 20 == y % 20 == 0 for x, y in page.places().values()), seed
        else:
            for p, q in combinations(sorted(set(before) & set(cards), key=lambda key: before[key][1]), 2):
                if touch(after[p], after[q], 0) and before[p][1] < before[q][1]:
                    assert after[p][1] < after[q][1], seed
        if action == "apart":
            assert all(new["x"] == cards[key]["x"] and new["y"] >= cards[key]["y"] for key, new in page.cards.items())
