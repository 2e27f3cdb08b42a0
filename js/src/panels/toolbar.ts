import type { App } from "../app";
import { MAX_FLOW_BYTES } from "../commands/clipboard";
import { button, download, h, icon, redraw } from "../dom";
import { exportDiagram } from "../export/diagram";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";
import { popover } from "../overlays/popover";
import type { Viewport } from "../types";
import { connection } from "./connection";
import { people } from "./people";
import { actionButton } from "./tools";

function saveAs({ store, root }: App): HTMLElement {
  const opener = h("button", { type: "button", class: "cf-button" }, "Save as");
  const path = h("input", { class: "cf-input", "aria-label": "File name", spellcheck: "false" });
  opener.onclick = () => {
    path.value = store.status.suggestedPath ?? `${store.status.name.replace(/[^\p{L}\p{N}_-]+/gu, "_")}.yaml`;
  };
  const save = button("Save", async () => {
    if (await panel.attempt(store.ask("save_as", { path: path.value }))) panel.toggle(false);
  });
  save.classList.add("cf-primary");
  path.onkeydown = ({ key }) => key !== "Enter" || save.click();
  const note = h("small", {}, 'Each later edit is saved to it. Open it again with cf.Designer("its name").');
  const panel = popover(root, opener, "Save as", h("div", { class: "cf-line" }, path, save), note);
  panel.element.classList.add("cf-left");
  return panel.element;
}

function importer({ store, canvas }: App): HTMLInputElement {
  const input = h("input", { type: "file", accept: ".yaml,.yml", hidden: true });
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    if (file.size > MAX_FLOW_BYTES) store.refuse(`A flow file can be 10 MB at most, and ${file.name} is larger.`);
    else {
      const viewport = await store.command<Viewport | null>("import", {}, await file.arrayBuffer());
      if (viewport !== undefined) canvas.camera.open(viewport);
    }
    input.value = "";
  };
  return input;
}

function exporter({ store, canvas, root }: App): HTMLElement {
  const yaml = async () => {
    const text = await store.command<string>("export");
    if (text !== undefined) download(store.status.name, "yaml", [text]);
  };
  const entries = () => [
    { name: "Flow as YAML", disabled: store.health === "gone", run: yaml },
    null,
    ...(["png", "svg", "pdf"] as const).map((format) => ({
      name: `Diagram as ${format.toUpperCase()}`,
      disabled: !canvas.scene.items.size,
      run: () => exportDiagram(canvas, format),
    })),
  ];
  const opener = button("Export", () => menu(root, "Export", entries(), under(opener)), ICONS.save);
  opener.ariaHasPopup = "menu";
  return opener;
}

export function toolbar(app: App): HTMLElement {
  const { store, root, actions } = app;
  const [name, saved] = [h("b", { class: "cf-name" }), h("span", { class: "cf-saved" })];
  const [undo, redo, lock] = [
    actionButton(app, actions.undo),
    actionButton(app, actions.redo),
    actionButton(app, actions.lock),
  ];
  const [file, saver] = [importer(app), saveAs(app)];
  const load = button(
    "Import",
    () => file.click(),
    ICONS.open,
    "Replace the flow with a YAML file. Undo brings this one back.",
  );

  store.watch(() => {
    const { status } = store;
    const isSaved = Boolean(status.file) && !status.saveError;
    const words = isSaved ? `Saved to ${status.file}` : "Not saved";
    redraw(name, status.name, () => [status.name]);
    redraw(saved, words, () => [words]);
    redraw(lock, status.locked, () => [icon(status.locked ? ICONS.locked : ICONS.unlocked), status.locked && "Locked"]);
    [name.title, saved.title] = [status.name, words];
    saved.classList.toggle("cf-unsaved", !isSaved);
    saver.hidden = isSaved;
    load.disabled = !store.editable;
    undo.title = status.undo ? `Undo: ${status.undo}` : "Undo";
    redo.title = status.redo ? `Redo: ${status.redo}` : "Redo";
    lock.title = status.locked ? "The flow is locked. Click to unlock it." : "Click to lock the flow against edits.";
  });
  return h(
    "div",
    { class: "cf-toolbar" },
    h("div", { class: "cf-line cf-about" }, name, saved, saver),
    people(store),
    h("div", { class: "cf-line cf-tight" }, undo, redo, app.history.element, lock),
    load,
    exporter(app),
    connection(store, root),
    h("div", { class: "cf-line cf-tight" }, app.help.element, actionButton(app, actions.fullScreen)),
    file,
  );
}
