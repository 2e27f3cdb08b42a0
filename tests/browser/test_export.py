from xml.etree import ElementTree

import pypdf
from PIL import Image

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually


def test_the_diagram_is_exported_as_drawn(notebook):
    d = notebook.open(NUMBERS)
    notebook.python(run="flow['big'].label = '</text><a>&\\x07'")
    d.select_all("few", "big")
    d.keys.press("Control+g")
    d.answer("Name of the container", "Inner\n")
    d.menu(d.centre("numbers", -90, 76), "Add a note")
    d.answer("Text of the note", "Atenção")
    d.keys.press("Tab")
    eventually(lambda: "Atenção" in d.words())
    for _ in range(6):
        d.keys.press("-")
    # From the first card to the container's right edge, and from its top to the note's foot, with 24 around.
    assert notebook.places() == {"numbers": (0, 0), "few": (220, 0), "big": (440, 0)}
    size = (636 + 48, 44 + notebook.layout()["notes"][0]["y"] + 100 + 48)

    svg = ElementTree.parse(d.download("Export", "Diagram as SVG").path()).getroot()
    assert (int(svg.get("width")), int(svg.get("height"))) == size
    assert {"Inner", "2 steps", "Atenção", "n > 7", "</text><a>& "} <= {part.text for part in svg}
    assert {part.tag.split("}")[1] for part in svg} == {"rect", "path", "text"}

    (page,) = pypdf.PdfReader(d.download("Export", "Diagram as PDF").path(), strict=True).pages
    assert (page.mediabox.width, page.mediabox.height) == (size[0] * 0.75, size[1] * 0.75)
    for picture, scale in ((Image.open(d.download("Export", "Diagram as PNG").path()), 2), (page.images[0].image, 3)):
        assert picture.size == (size[0] * scale, size[1] * scale)
        outside, card, container, note = (
            picture.convert("RGB").getpixel(((x + 24) * scale, (y + 68) * scale))
            for x, y in ((400, 200), (150, 38), (420, 95), (90, 200))
        )
        assert (outside, card) == ((245, 246, 248), (255, 255, 255))
        assert container < outside
        assert note[0] - note[2] > 30
