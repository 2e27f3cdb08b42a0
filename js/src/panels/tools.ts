import type { App } from "../app";
import type { Action } from "../commands/actions";
import { button, h, iconButton, redraw } from "../dom";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";

/** A button that is enabled and pressed as its action is. */
export function actionButton(app: App, action: Action): HTMLButtonElement {
  const element = iconButton(action.name, action.icon ?? "", () => action.run(), action.keys?.[0]);
  app.store.watch(() => {
    element.disabled = action.can?.() === false;
    if (action.on) element.ariaPressed = String(action.on());
  });
  return element;
}

/** The row of tools above the canvas. */
export function tools(app: App): HTMLElement {
  const { actions: a, canvas, store, root, menus } = app;
  const of = (...actions: Action[]) =>
    h("span", { class: "cf-line" }, ...actions.map((action) => actionButton(app, action)));
  const tidy = button("Tidy", () => menu(root, "Tidy", menus.tidy(), under(tidy)), ICONS.tidy);
  tidy.classList.add("cf-plain");
  tidy.ariaHasPopup = "menu";
  const [zoom, minimap] = [actionButton(app, a.actualSize), actionButton(app, a.minimap)];
  zoom.classList.add("cf-zoom");
  canvas.onPaint = () => {
    const percent = `${Number((canvas.camera.zoom * 100).toPrecision(canvas.camera.zoom < 0.01 ? 1 : 3)).toFixed(canvas.camera.zoom < 0.01 ? 1 : 0)}%`;
    redraw(zoom, percent, () => [percent]);
    if (minimap.ariaPressed !== String(canvas.hasMinimap)) minimap.ariaPressed = String(canvas.hasMinimap);
  };
  store.watch(() => {
    tidy.disabled = !store.editable;
  });
  const view = h("span", { class: "cf-line" }, actionButton(app, a.zoomOut), zoom, of(a.zoomIn, a.fit), minimap);
  const editing = h("span", { class: "cf-line cf-grow" }, of(a.add, a.note, a.highlight, a.group), tidy);
  return h(
    "div",
    { class: "cf-tools", role: "group", "aria-label": "Tools" },
    editing,
    of(a.count, a.find, a.list, a.pan, a.snap),
    view,
  );
}

/** What an empty canvas says. */
export function welcome(app: App): HTMLElement {
  const { store, actions } = app;
  const add = button("Add the first step", actions.add.run, ICONS.plus);
  const paste = button("Paste a query", () => app.importing.query.toggle(true));
  const read = button("Read a file", () => app.importing.file.toggle(true));
  const buttons = h("fieldset", { class: "cf-buttons" }, add, paste, read);
  const next = h("p", {});
  const element = h(
    "div",
    { class: "cf-welcome" },
    h("b", {}, "Start with a table"),
    next,
    buttons,
    h("small", {}, "Press ? to see the keys."),
  );
  add.classList.add("cf-primary");
  store.watch(() => {
    const words = store.status.connection
      ? "Pick one here, or drag it from Tables in the palette. Then drag from its right edge to add the next step."
      : "Click Not connected, at the top, to see your tables or the demo's. You can also build a flow without them.";
    element.hidden = store.cards.size + store.annotations.size > 0;
    buttons.disabled = !store.editable;
    redraw(next, words, () => [words]);
  });
  return element;
}
