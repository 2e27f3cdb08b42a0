import type { App } from "../app";
import { centre, GRID } from "../canvas/geometry";
import type { Action } from "./actions";

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
export const TEXT = "input:not([type=checkbox]), textarea, select, .cm-editor";

/** Whether keys pressed here are meant for the flow: Delete on a button of a form must not delete its step. */
export function isOnFlow(target: HTMLElement): boolean {
  return !target.closest(`${TEXT}, .cf-inspector, .cf-results, .cf-popover, .cf-float`);
}

/** A key as the actions name it. A sign is known by itself, whichever of Shift and AltGr the keyboard needs for it. */
function nameOf(event: KeyboardEvent): string {
  const { key = "", code, shiftKey, altKey } = event;
  const control = (event.ctrlKey || event.metaKey) && !altKey ? "Ctrl+" : "";
  const letter = /^[a-z]$/i.test(key) ? key : /^\p{L}$/u.test(key) && code.match(/^Key(.)$/)?.[1];
  if (!letter && key.length === 1) return control + key;
  return `${control}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${letter ? letter.toUpperCase() : key}`;
}

/** Escape gives up one thing at a time. Returns whether there was any. */
function giveUp(app: App, target: HTMLElement): boolean {
  const { gestures, moving, canvas, store } = app;
  if (gestures.cancel() || moving.cancel() || app.adding.cancel()) return true;
  if (!isOnFlow(target)) app.focus();
  else if (canvas.tool !== "select") canvas.setTool("select");
  else if (store.trace) store.showTrace(null);
  else if (canvas.selectedWires.length) canvas.releaseWires();
  else if (store.selection.size) store.select([]);
  else return false;
  return true;
}

/** An arrow selects the nearest thing that way; with Shift it moves the selection, and with Ctrl the view. */
function arrow(app: App, [dx, dy]: [number, number], event: KeyboardEvent): void {
  const { canvas, store, moving } = app;
  if (event.ctrlKey || event.metaKey) canvas.camera.panBy(-dx * 80, -dy * 80);
  else if (event.shiftKey && store.editable && store.selection.size) moving.nudge(dx * GRID, dy * GRID);
  else if (!event.shiftKey) {
    const [key] = store.selection;
    const from = key && canvas.scene.shown(key);
    const start = centre(from ? from.grip : canvas.camera.view);
    const ranked = [...canvas.scene.items.values()].flatMap((item) => {
      const { x, y } = centre(item.grip);
      const [along, aside] = [
        (x - start.x) * dx + (y - start.y) * dy,
        Math.abs((x - start.x) * dy + (y - start.y) * dx),
      ];
      return from && along <= 0 ? [] : [{ key: item.key, far: Math.abs(along) + 2 * aside }];
    });
    const [nearest] = ranked.sort((one, other) => one.far - other.far);
    if (nearest) canvas.show([nearest.key]);
  }
}

/** A control that goes away with the focus in it would hand the next key to the notebook. */
function keepFocus(app: App): void {
  let focused: Element | null = null;
  app.root.addEventListener("focusin", (event) => {
    focused = event.target as Element;
  });
  const observer = new MutationObserver(() => {
    const gone = focused && (!focused.isConnected || focused.matches(":disabled, [hidden], [hidden] *"));
    if (gone && [document.body, focused].includes(document.activeElement as HTMLElement)) app.focus();
    else if (gone) focused = null;
  });
  observer.observe(app.root, { childList: true, subtree: true, attributeFilter: ["disabled", "hidden"] });
  app.signal.addEventListener("abort", () => observer.disconnect());
}

/** Notebook 7 acts on a key before it reaches us, unless its very target has this attribute. Saving is left to it. */
function shieldFromNotebook({ root, signal }: App): void {
  const shield = (on: boolean) => (event: KeyboardEvent) => {
    const target = event.target as HTMLElement;
    if (root.contains(target)) target.toggleAttribute("data-lm-suppress-shortcuts", on && nameOf(event) !== "Ctrl+S");
  };
  window.addEventListener("keydown", shield(true), { capture: true, signal });
  root.addEventListener("keydown", shield(false));
}

export function listenToKeys(app: App): void {
  const all: Action[] = Object.values(app.actions);
  keepFocus(app);
  shieldFromNotebook(app);
  app.root.addEventListener("keydown", (event) => {
    const [name, target] = [nameOf(event), event.target as HTMLElement];
    if (name === "Ctrl+S") return app.store.flush();
    event.stopPropagation(); // or `d d` would delete the cell, and Ctrl+Z undo the notebook
    if (event.defaultPrevented || event.isComposing) return;
    const action = all.find(({ keys }) => keys?.includes(name));
    const onStage = target === app.canvas.stage;
    const reaches = {
      stage: onStage || target === app.list.element,
      flow: isOnFlow(target),
      panels: !target.closest(TEXT),
      typing: true,
    };
    const way = onStage && !event.altKey && ARROWS[event.key];
    if (way) arrow(app, way, event);
    else if (action && reaches[action.reach ?? "flow"]) {
      // The page may not yet have heard of the edit that is to be undone.
      if (action.can?.() !== false || (app.store.editable && /Undo|Redo/.test(action.name))) action.run();
    } else if (name !== "Escape" || !giveUp(app, target)) return;
    event.preventDefault();
  });
}
