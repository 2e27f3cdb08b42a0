import type { Canvas } from "../canvas/canvas";
import { button, download, h, ICONS, iconButton, redraw } from "../dom";
import type { Store } from "../store";
import type { Viewport } from "../types";
import { connection } from "./connection";
import { popover } from "./popover";

// The kernel has the same limit, but a larger message would drop the websocket before it could say so.
const MAX_IMPORT_BYTES = 10_000_000;

function saveAs(store: Store, root: HTMLElement): HTMLElement {
  const opener = h("button", { type: "button", class: "cf-button" }, "Save as");
  const path = h("input", { class: "cf-input", "aria-label": "File name", spellcheck: "false" });
  opener.onclick = () => {
    path.value = store.status.suggestedPath ?? `${store.status.name.replace(/[^\p{L}\p{N}_-]+/gu, "_")}.yaml`;
  };
  const save = button("Save", async () => {
    if (await panel.attempt(store.ask("save_as", { path: path.value }))) panel.close();
  });
  save.classList.add("cf-primary");
  path.onkeydown = ({ key }) => key !== "Enter" || save.click();
  const note = h("small", {}, 'Each later edit is saved to it. Open it again with cf.Designer("its name").');
  const panel = popover(root, opener, "Save as", h("div", { class: "cf-line" }, path, save), note);
  panel.element.classList.add("cf-left");
  return panel.element;
}

function importer(store: Store, canvas: Canvas): HTMLInputElement {
  const input = h("input", { type: "file", accept: ".yaml,.yml", hidden: true });
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    if (file.size > MAX_IMPORT_BYTES) store.refuse(`A flow file can be 10 MB at most, and ${file.name} is larger.`);
    else {
      const viewport = await store.command<Viewport | null>("import", {}, await file.arrayBuffer());
      if (viewport !== undefined) canvas.open(viewport);
    }
    input.value = "";
  };
  return input;
}

export function toolbar(store: Store, canvas: Canvas, root: HTMLElement): HTMLElement {
  const [name, saved] = [h("b", { class: "cf-name" }), h("span", { class: "cf-saved" })];
  const undo = iconButton("Undo", ICONS.undo, () => store.command("undo"), "Ctrl+Z");
  const redo = iconButton("Redo", ICONS.redo, () => store.command("redo"), "Ctrl+Shift+Z");
  const [file, saver] = [importer(store, canvas), saveAs(store, root)];
  const exporter = async () => {
    const text = await store.command<string>("export");
    if (text !== undefined) download(store.status.name, "yaml", [text]);
  };

  store.watch(() => {
    const { status } = store;
    const isSaved = Boolean(status.file) && !status.saveError;
    const words = isSaved ? `Saved to ${status.file}` : "Not saved";
    redraw(name, status.name, () => [status.name]);
    redraw(saved, words, () => [words]);
    saved.classList.toggle("cf-unsaved", !isSaved);
    saver.hidden = isSaved;
    undo.disabled = !status.canUndo;
    redo.disabled = !status.canRedo;
  });
  return h(
    "div",
    { class: "cf-toolbar" },
    name,
    saved,
    saver,
    h("span", { class: "cf-grow" }),
    undo,
    redo,
    button("Import", () => file.click(), ICONS.open, "Replace the flow with a YAML file. Undo brings this one back."),
    button("Export", exporter, ICONS.save, "Download the flow as YAML"),
    connection(store, root),
    file,
  );
}
