"""The designer beside ipycytoscape, in one JupyterLab, on flows of 50, 200 and 1,000 steps."""

import contextlib
import itertools
import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from tests.support.designer import DesignerPage, eventually
from tests.support.lab import Lab, Notebook, launch_chromium, open_tab

SIZES, RUNS, PAGES, CHAIN = (50, 200, 1000), 5, 15, 20
MAKERS = ("theirs", "ours")
BUSY = "any(thread.name == 'cteflow-job' for thread in threading.enumerate())"

SETUP = """
import cteflow_nb as cf, ipycytoscape, ipywidgets, json, pandas, threading
def ours(text):
    return cf.Designer(cf.Flow.from_yaml(text, db))
def theirs(text):
    nodes, widget = json.loads(text)["cte_nodes"], ipycytoscape.CytoscapeWidget()
    widget.set_layout(name="preset")
    widget.set_style([{"selector": "node", "style": {"label": "data(id)", "width": 180, "height": 88}}])
    widget.graph.add_graph_from_json({
        "nodes": [{"data": {"id": n["id"]}, "position": n["position"]} for n in nodes],
        "edges": [{"data": {"source": s, "target": n["id"]}} for n in nodes for s in n["sources"]],
    }, directed=True)
    return widget
db = cf.demo(hours=1)
cf.Designer  # both libraries are imported before the clock starts
display(pandas.DataFrame({"n": [1]}))  # and JupyterLab has loaded what it needs for any table or widget
ipywidgets.IntSlider()
"""

# From running the cell to the end of the first frame that has every node and edge.
FIRST_PAINT = """async ([source, elements]) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    notebook.activeCellIndex = 0;
    notebook.activeCell.model.clearExecution();
    notebook.activeCell.model.sharedModel.setSource(source);
    await new Promise(done => setTimeout(done, 1500));
    const start = performance.now();
    jupyterapp.commands.execute("notebook:run-cell");
    const graph = () => notebook.activeCell.node.querySelector(".__________cytoscape_container")?._cyreg.cy;
    while (graph()?.elements().length !== elements) {
        if (performance.now() - start > 300_000) throw new Error(`${source} did not draw its graph`);
        await frame();
    }
    await frame();
    return performance.now() - start;
}"""

FRAMES = """() => {
    window.frames_ = [];
    const tick = now => { frames_.push(now); window.ticking = requestAnimationFrame(tick); };
    requestAnimationFrame(tick);
}"""

# From the key's press to the end of the frame in which the card says so.
EDIT = """() => {
    const [pen, original] = [CanvasRenderingContext2D.prototype, CanvasRenderingContext2D.prototype.fillText];
    window.edit = new Promise(done => {
        let start;
        setTimeout(() => done(Number.POSITIVE_INFINITY), 10_000);
        addEventListener("keydown", event => { start = event.timeStamp; }, { capture: true, once: true });
        pen.fillText = function (text, ...rest) {
            original.call(this, text, ...rest);
            if (!text.includes("disabled")) return;
            pen.fillText = original;
            setTimeout(() => done(performance.now() - start));
        };
    });
}"""


def flow_text(size: int) -> str:
    """Chains of twenty steps, one below another."""
    nodes = []
    for n in range(size):
        first = n % CHAIN == 0
        params = {"table_name": "tracking_data_core"} if first else {"dynamic_conditions": [f"speed > -{n}"]}
        node = {"id": f"n{n}", "type": "telematics" if first else "filter", "sources": [] if first else [f"n{n - 1}"]}
        nodes.append(node | {"params": params, "position": {"x": n % CHAIN * 220, "y": n // CHAIN * 120}})
    return json.dumps({"version": 2, "cte_nodes": nodes, "output_node_id": f"n{CHAIN - 1}"})


def first_paint(notebook: Notebook, maker: str, size: int) -> float:
    notebook.python(run=f"ipywidgets.Widget.close_all(); text = {flow_text(size)!r}")
    edges = size - len(range(0, size, CHAIN))
    return float(notebook.page.evaluate(FIRST_PAINT, [f"{maker}(text)", size + edges]))


def pan_frame(designer: DesignerPage) -> float:
    """The 95th percentile of the time between frames, while the middle button drags the canvas."""
    x, y = designer.on_screen({"x": 200, "y": 150})
    designer.mouse.move(x, y)
    designer.mouse.down(button="middle")
    designer.page.evaluate(FRAMES)
    for dx in (120, 0):
        designer.mouse.move(x + dx, y + dx / 3, steps=60)
    times = designer.page.evaluate("cancelAnimationFrame(ticking) ?? frames_")
    designer.mouse.up(button="middle")
    return statistics.quantiles([later - earlier for earlier, later in itertools.pairwise(times)], n=20)[-1]


def edit(designer: DesignerPage) -> float:
    designer.page.wait_for_timeout(1500)
    designer.page.evaluate(EDIT)
    designer.keys.press("e")
    took = float(designer.page.evaluate("edit"))
    designer.keys.press("e")
    return took


@contextlib.contextmanager
def fresh(lab: Lab, browser: Browser) -> Iterator[Notebook]:
    """A new page and kernel: ipycytoscape's closed graphs go on asking the old page for frames."""
    with open_tab(browser) as page, contextlib.closing(Notebook(lab, page)) as notebook:
        notebook.run(SETUP)
        page.wait_for_selector(".widget-slider")
        yield notebook


def paints(turns: list[list[float]]) -> str:
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    return f"{ours:.0f} ms | {theirs:.0f} ms | {theirs / ours:.1f}"


def handling(notebook: Notebook, size: int) -> str:
    first_paint(notebook, "ours", size)
    designer = notebook.designer()
    eventually(lambda: "100 of" in designer.results.get_by_role("status").inner_text())
    eventually(lambda: notebook.python(BUSY), False)
    designer.button("Fit").click()
    fitted = pan_frame(designer)
    designer.keys.press("/")
    designer.answer("Find", "n10\n")
    designer.keys.press("0")
    close, shown = pan_frame(designer), statistics.median(edit(designer) for _ in range(RUNS))
    return f"{fitted:.0f} ms | {close:.0f} ms | {shown:.0f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        lab = Lab(Path(folder), "--ZMQChannelsWebsocketConnection.limit_rate=False")  # ipycytoscape passes the limit
        try:
            browser = launch_chromium(playwright)

            def first_in_page(maker: str) -> float:
                with fresh(lab, browser) as notebook:
                    return first_paint(notebook, maker, SIZES[0])

            print("| Steps | First paint | ipycytoscape | Ratio | Pan frame, fitted | Pan frame, 100% | Edit shown |")
            print("|---" * 7 + "|")
            turns = [[first_in_page(maker) for maker in MAKERS] for _ in range(PAGES)]
            print(f"| {SIZES[0]}, first in the page | {paints(turns)} | | | |", flush=True)
            for size in SIZES:
                with fresh(lab, browser) as notebook:
                    handled = handling(notebook, size)
                    turns = [[first_paint(notebook, maker, size) for maker in MAKERS] for _ in range(RUNS)]
                print(f"| {size:,} | {paints(turns)} | {handled} |", flush=True)
        finally:
            lab.close()


if __name__ == "__main__":
    main()
