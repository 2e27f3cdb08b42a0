"""The designer as a person uses it. Scripts only look: every action is a real mouse or key event."""

import contextlib
import json
import re
import time

from playwright.sync_api import expect

PATIENCE = 60  # seconds; only a test that fails waits so long
expect.set_options(timeout=PATIENCE * 1000)

PAINTED = """async stage => {
    const [pen, found, canvas] = [CanvasRenderingContext2D.prototype, [], stage.nextElementSibling];
    const { fillText, stroke } = pen;
    pen.fillText = function (text, ...rest) {
        if (this.canvas === canvas) found.push({ text });
        fillText.call(this, text, ...rest);
    };
    pen.stroke = function (path) {
        if (this.canvas === canvas) found.push({ line: this.strokeStyle, dashed: this.getLineDash().length > 0 });
        stroke.call(this, path);
    };
    stage._cyreg.cy.emit("stale");
    await new Promise(requestAnimationFrame);
    Object.assign(pen, { fillText, stroke });
    return found;
}"""


def eventually(probe, expected=True, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while (found := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected, f"{found!r} is not {expected!r}"


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class DesignerPage:
    def __init__(self, page, number):
        self.page = page
        self.root = page.locator(".cf-designer").nth(number)
        self.stage = self.root.get_by_role("application")
        self.inspector = self.root.get_by_role("complementary")
        self.results = self.root.get_by_role("region", name="Result")
        self.notices = self.root.get_by_role("alert")
        self.palette = self.root.get_by_role("navigation")
        self.list = self.root.get_by_role("listbox", name="Steps in order")
        self.keys, self.mouse = page.keyboard, page.mouse
        self.stage.wait_for()
        self.root.scroll_into_view_if_needed()

    def look(self, script):
        return self.stage.evaluate(f"stage => {{ const cy = stage._cyreg.cy; return {script}; }}")

    def cards(self):
        return [key[2:] for key in self.items() if key.startswith("n:")]

    def items(self, selector=""):
        """What is drawn: "n:id" for a step, "c:id" for a container, "a:id" for a note or a highlight."""
        return sorted(self.look(f"cy.nodes('{selector}').map(node => node.id())"))

    def edges(self):
        ends = "edge => [edge.source().id().slice(2), edge.target().id().slice(2)]"
        return sorted(map(tuple, self.look(f"cy.edges().map({ends})")))

    def in_view(self):
        seen = "(({x, y}) => x > 0 && y > 0 && x < cy.width() && y < cy.height())(node.renderedPosition())"
        return sorted(self.look(f"cy.nodes().filter(node => {seen}).map(node => node.id().slice(2))"))

    def words(self):
        """The texts that the next frame paints."""
        return {mark["text"] for mark in self.stage.evaluate(PAINTED) if "text" in mark}

    def dashes(self):
        """The colours of the dashed lines that the next frame paints."""
        return [mark["line"] for mark in self.stage.evaluate(PAINTED) if mark.get("dashed")]

    def tip(self, card):
        self.mouse.move(*self.centre(card, 1))
        self.mouse.move(*self.centre(card))
        return self.stage.get_attribute("title")

    def on_screen(self, point):
        box = self.stage.bounding_box()
        return box["x"] + point["x"], box["y"] + point["y"]

    def centre(self, thing, dx=0, dy=0):
        """Of a step, or of the part by which a container or an annotation is picked up; moved by lengths at 100%."""
        self.root.scroll_into_view_if_needed()
        found = f"cy.nodes().filter(node => node.id().slice(2) === {json.dumps(thing)})"
        eventually(lambda: self.look(f"{found}.length"), 1)
        (x, y), zoom = self.on_screen(self.look(f"{found}.renderedPosition()")), self.look("cy.zoom()")
        return x + dx * zoom, y + dy * zoom

    def drag(self, start, end, holding=None, button="left"):
        self.mouse.move(*start)
        with self.holding(holding):
            self.mouse.down(button=button)
            self.mouse.move(*end, steps=6)
            self.mouse.up(button=button)

    @contextlib.contextmanager
    def holding(self, key):
        if key:
            self.keys.down(key)
        yield
        if key:
            self.keys.up(key)

    def select_all(self, first, *others):
        self.select(first)
        with self.holding("Shift"):
            for other in others:
                self.mouse.click(*self.centre(other))
        expect(self.inspector).to_contain_text(f"{len(others) + 1} items selected")

    def menu(self, thing, *entries):
        """Choose from the context menu of a thing, or of a point of the window."""
        self.mouse.click(*(self.centre(thing) if isinstance(thing, str) else thing), button="right")
        for entry in entries:
            self.entry(entry).click()

    def entry(self, name):
        return self.root.get_by_role("menu").get_by_label(name, exact=True)

    def answer(self, question, text):
        """Type into the box that has just opened."""
        expect(self.root.locator(f":is(input, textarea)[aria-label='{question}']")).to_be_focused()
        self.keys.type(text)

    def shelf(self, name):
        return self.palette.get_by_role("treeitem", name=name, exact=True)

    def open_palette(self):
        if not self.palette.is_visible():
            self.button("Expand the palette").click()
        self.button("Expand all folders").click()

    def select(self, card):
        self.page.mouse.click(*self.centre(card))
        expect(self.inspector.locator("header code")).to_have_text(card)

    def deselect(self):
        self.stage.click(position={"x": 4, "y": 4})
        expect(self.inspector.locator("header")).to_have_text("Flow")

    def connect(self, source, target):
        self.drag(self.centre(source, dx=90), self.centre(target))

    def on_edge(self, source, target):
        found = f"edge => edge.source().id().slice(2) === '{source}' && edge.target().id().slice(2) === '{target}'"
        return self.on_screen(self.look(f"cy.edges().filter({found}).renderedMidpoint()"))

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    @property
    def run_bar(self):
        return self.root.get_by_role("group", name="The run", exact=True)

    def add(self, title, becomes):
        if not self.shelf(title).is_visible():
            self.open_palette()
        self.shelf(title).click()
        expect(self.inspector.locator("header code")).to_have_text(becomes)

    def field(self, name):
        return self.inspector.locator(f"[data-field={name}]")

    def pick(self, label, *options, number=0):
        """Choose from a picker's list, which must offer each option."""
        box = self.inspector.get_by_role("combobox", name=label, exact=True).nth(number)
        for option in options:
            box.click()
            self.inspector.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")

    def choose(self, label, option, number=0):
        """Choose in a native list by typing the option's name."""
        box = self.inspector.get_by_label(label, exact=True).nth(number)
        box.focus()
        self.page.keyboard.type(option)

    def type(self, label, text, number=0):
        self.inspector.get_by_role("textbox", name=label, exact=True).nth(number).click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text)

    def tab(self, name):
        self.results.get_by_role("tab", name=re.compile(name)).click()

    def rows(self):
        return self.results.locator("tbody tr").evaluate_all(
            "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
        )

    def download(self, name, entry=None):
        with self.page.expect_download() as download:
            self.button(name).click()
            if entry:
                self.entry(entry).click()
        return download.value
