import type { App } from "../app";
import { button, h, icon, redraw } from "../dom";
import { ICONS } from "../icons";
import { popover } from "../overlays/popover";
import { runButton } from "../runs/bar";
import { connection } from "./connection";
import { exporting } from "./exporting";
import { people } from "./people";
import { actionButton } from "./tools";
import { writing } from "./writing";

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

export function toolbar(app: App): HTMLElement {
  const { store, root, actions } = app;
  const [name, saved] = [h("b", { class: "cf-name" }), h("span", { class: "cf-saved" })];
  const [undo, redo, lock] = [
    actionButton(app, actions.undo),
    actionButton(app, actions.redo),
    actionButton(app, actions.lock),
  ];
  const saver = saveAs(app);

  store.watch(() => {
    const { status } = store;
    const isSaved = Boolean(status.file) && !status.saveError;
    const isBehind = store.overdue > 0 || store.hasLostEdits;
    const words = !isSaved ? "Not saved" : isBehind ? "Last edits not saved" : `Saved to ${status.file}`;
    redraw(name, status.name, () => [status.name]);
    redraw(saved, words, () => [words]);
    redraw(lock, status.locked, () => [icon(status.locked ? ICONS.locked : ICONS.unlocked), status.locked && "Locked"]);
    [name.title, saved.title] = [status.name, words];
    saved.classList.toggle("cf-unsaved", !isSaved || isBehind);
    saver.hidden = isSaved;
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
    app.importing.element,
    exporting(app),
    runButton(app),
    writing(app),
    connection(store, root),
    h("div", { class: "cf-line cf-tight" }, app.help.element, actionButton(app, actions.fullScreen)),
  );
}
