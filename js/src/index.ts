import type { RenderProps } from "@anywidget/types";
import { Canvas } from "./canvas/canvas";
import { fill, h } from "./dom";
import { Kernel } from "./kernel";
import { inspector } from "./panels/inspector";
import { notices } from "./panels/notices";
import { palette } from "./panels/palette";
import { Results } from "./panels/results";
import { toolbar } from "./panels/toolbar";
import { Store } from "./store";
import type { Failure, Snapshot } from "./types";

function mount(root: HTMLElement, kernel: Kernel, snapshot: Snapshot, signal: AbortSignal): void {
  const store = new Store(kernel, snapshot);
  const canvas = new Canvas(store, snapshot.viewport, signal);
  const results = new Results(store, canvas);
  const body = [palette(store, canvas), canvas.element, inspector(store, canvas, root), results.element];
  fill(root, toolbar(store, canvas, root), notices(store), h("div", { class: "cf-body" }, ...body));
  window.addEventListener("pagehide", () => store.flush(), { signal });
  signal.addEventListener("abort", () => {
    store.flush();
    results.cancel();
  });

  root.addEventListener("keydown", (event) => {
    const [key, control] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    if (control && key === "s") return store.flush();
    event.stopPropagation(); // or `d d` would delete the cell, and Ctrl+Z undo the notebook
    const typing = (event.target as HTMLElement).closest("input:not([type=checkbox]), textarea, .cm-editor");
    if (control && key === "enter") results.run();
    else if (control && !typing && key === "z") store.command(event.shiftKey ? "redo" : "undo");
    else if (control && !typing && key === "y") store.command("redo");
    else return;
    event.preventDefault();
  });

  // A control that goes away with the focus in it would hand the next key to the notebook.
  let focused: Element | null = null;
  root.addEventListener("focusin", (event) => {
    focused = event.target as Element;
  });
  const observer = new MutationObserver(() => {
    const gone = focused && (!focused.isConnected || focused.matches(":disabled, [hidden], [hidden] *"));
    if (gone && [document.body, focused].includes(document.activeElement as HTMLElement)) canvas.focus();
    if (gone && focused !== document.activeElement) focused = null;
  });
  observer.observe(root, { childList: true, subtree: true, attributeFilter: ["disabled", "hidden"] });
  signal.addEventListener("abort", () => observer.disconnect());
}

function render({ model, el }: RenderProps): () => void {
  const waiting = h("p", { class: "cf-empty" }, "Waiting for the kernel. If it was restarted, run this cell again.");
  const root = h(
    "div",
    { class: "cf-designer tex2jax_ignore mathjax_ignore", tabindex: "-1", "data-jp-suppress-context-menu": true },
    waiting,
  );
  el.append(root);
  const [kernel, life] = [new Kernel(model), new AbortController()];
  kernel.request<Snapshot>("hello").then(
    (snapshot) => life.signal.aborted || mount(root, kernel, snapshot, life.signal),
    (failure: Failure) => fill(waiting, failure.message),
  );
  return () => {
    life.abort();
    kernel.close();
  };
}

export default { render };
