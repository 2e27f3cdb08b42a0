"""The designer as a person uses it. Scripts only look: every action is a real mouse or key event."""

import re

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


class DesignerPage:
    def __init__(self, page, number):
        self.page = page
        self.root = page.locator(".cf-designer").nth(number)
        self.stage = self.root.get_by_role("application")
        self.inspector = self.root.get_by_role("complementary")
        self.results = self.root.get_by_role("region", name="Result")
        self.notices = self.root.get_by_role("alert")
        self.stage.wait_for()
        self.root.scroll_into_view_if_needed()

    def look(self, script):
        return self.stage.evaluate(f"stage => {{ const cy = stage._cyreg.cy; return {script}; }}")

    def cards(self):
        return sorted(self.look("cy.nodes().map(node => node.data('card'))"))

    def edges(self, selector=""):
        ends = "edge => [edge.source().data('card'), edge.target().data('card')]"
        return sorted(map(tuple, self.look(f"cy.edges('{selector}').map({ends})")))

    def on_screen(self, point):
        box = self.stage.bounding_box()
        return box["x"] + point["x"], box["y"] + point["y"]

    def centre(self, card):
        self.root.scroll_into_view_if_needed()
        places = self.look("cy.nodes().map(node => [node.data('card'), node.renderedPosition()])")
        return self.on_screen(dict(places)[card])

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=6)
        self.page.mouse.up()

    def select(self, card):
        self.page.mouse.click(*self.centre(card))
        expect(self.inspector.locator("header code")).to_have_text(card)

    def deselect(self):
        self.stage.click(position={"x": 4, "y": 4})
        expect(self.inspector.locator("header")).to_have_text("Flow")

    def connect(self, source, target):
        x, y = self.centre(source)
        self.drag((x + self.look("cy.nodes().renderedWidth()") / 2, y), self.centre(target))

    def click_edge(self, source, target):
        found = f"edge => edge.source().data('card') === {source!r} && edge.target().data('card') === {target!r}"
        self.page.mouse.click(*self.on_screen(self.look(f"cy.edges().filter({found}).renderedMidpoint()")))

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def add(self, title, becomes):
        self.root.get_by_role("navigation").get_by_role("button", name=title, exact=True).click()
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

    def download(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value
