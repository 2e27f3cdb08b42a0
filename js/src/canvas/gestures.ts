// What the mouse does on the canvas. A press that is not taken here goes on to cytoscape, to select, drag or draw a box.

import type { App } from "../app";
import { TEXT } from "../commands/keys";
import { clamp, isDrag, track } from "../dom";
import { isEnd } from "../runs/ordering";
import type { Key } from "../selection";
import { inPort, orderPort, outPort, SMALLEST_ANNOTATION, spanning } from "./geometry";
import { readyForPress } from "./renderer";
import type { Draft } from "./scene";
import { type Spot, spotAt, tipOf } from "./spots";

const CURSORS = {
  port: "crosshair",
  order: "crosshair",
  failure: "pointer",
  chip: "pointer",
  toggle: "pointer",
  corner: "nwse-resize",
};

export class Gestures {
  /** Where the pointer is, while it is over the canvas. */
  pointer: PointerEvent | undefined;
  private space = false;
  /** The pointer has moved over the canvas since the last key. */
  private cameLast = false;
  private cancelled: (() => void) | undefined;

  constructor(private readonly app: App) {
    const { canvas, store } = app;
    const { cy, element, stage, graph } = canvas;
    let pending = false;
    cy.on("select unselect", () => {
      if (graph.busy || pending) return;
      pending = true;
      queueMicrotask(() => {
        pending = false;
        store.select(cy.nodes(":selected").map((node) => node.id() as Key));
        canvas.repaint();
      });
    });
    cy.on("tap", ({ target, originalEvent }) => target === cy && !isAdding(originalEvent) && store.select([]));
    element.addEventListener("pointerdown", (event) => this.press(event), true);
    element.addEventListener("pointermove", (event) => this.hover(event));
    element.addEventListener("pointerleave", () => this.hover(undefined));
    element.addEventListener("wheel", (event) => this.wheel(event), { capture: true, passive: false });
    // cytoscape takes the focus from whatever has it.
    for (const name of ["mousedown", "touchend"]) stage.addEventListener(name, () => canvas.focus());
    stage.addEventListener("dblclick", (event) => this.doubleClick(event));
    // The first click on an edge puts this button under the second.
    const secondClick = (event: MouseEvent) => {
      if (event.detail < 2 || !canvas.cutter.contains(event.target as Node)) return;
      event.stopPropagation();
      this.doubleClick(event);
    };
    element.addEventListener("click", secondClick, true);
    app.root.addEventListener("keydown", (event) => this.claimSpace(event), true);
    stage.addEventListener("contextmenu", (event) => this.menu(event));
    for (const name of ["keydown", "keyup"] as const) {
      stage.addEventListener(name, (event) => {
        if (event.key !== " ") return;
        event.preventDefault();
        this.holdSpace(name === "keydown");
      });
    }
    stage.addEventListener("blur", () => this.holdSpace(false));
  }

  /** Give up the gesture that is under way. Returns whether there was one. */
  cancel(): boolean {
    const { cancelled } = this;
    cancelled?.();
    return Boolean(cancelled);
  }

  /** Space pans once the pointer has come to the canvas, though a button that was clicked still has the focus. */
  private claimSpace(event: KeyboardEvent): void {
    const [came, target] = [this.cameLast, event.target as HTMLElement];
    this.cameLast = false;
    if (event.key !== " " || !came || target.closest(`${TEXT}, .cf-float, .cf-popover`)) return;
    event.preventDefault();
    event.stopPropagation();
    this.app.canvas.focus();
    this.holdSpace(true);
  }

  private holdSpace(held: boolean): void {
    this.space = held;
    this.app.canvas.element.classList.toggle("cf-panning", held);
  }

  private spotAt(event: MouseEvent): Spot | undefined {
    const { canvas, store } = this.app;
    return spotAt(canvas.camera.pointOf(event), canvas.scene, store, canvas.camera.zoom);
  }

  private press(event: PointerEvent): void {
    const { canvas, store } = this.app;
    if (!canvas.stage.contains(event.target as Node)) return;
    readyForPress(canvas.cy);
    canvas.cy.autoungrabify(!store.editable);
    canvas.focus();
    const [item, spot] = [canvas.scene.itemAt(canvas.camera.pointOf(event)), this.spotAt(event)];
    const wantsPan = this.space || canvas.tool === "pan" || (event.pointerType === "touch" && !item);
    if (event.button === 1 || (event.button === 0 && wantsPan)) this.pan(event);
    else if (event.button === 0 && canvas.tool === "highlight") this.outline(event);
    else if (event.button === 0 && spot && !isAdding(event)) this.use(spot, event);
    else if (event.button === 0) {
      canvas.cy.boxSelectionEnabled(!item); // or Ctrl and a drag would draw a box, and not move the card
      const home = item?.kind === "card" && isAdding(event) && (`c:${item.card.container}` as const);
      if (home && store.selection.has(home)) store.select([]);
      if (item && !isAdding(event) && !store.selection.has(item.key)) store.select([item.key]);
      return;
    }
    event.preventDefault(); // so that cytoscape gets no mousedown
    event.stopPropagation();
  }

  /** Follow a drag that Escape can give up. `done` also hears whether the pointer went anywhere. */
  private follow(
    press: PointerEvent,
    move: (now: PointerEvent) => void,
    done: (end: PointerEvent | null, dragged: boolean) => void,
  ): void {
    let dragged = false;
    const finish = (end: PointerEvent | null) => {
      if (!this.cancelled) return;
      this.cancelled = undefined;
      this.app.canvas.mark({});
      done(end, dragged);
    };
    this.cancelled = () => finish(null);
    const moved = (now: PointerEvent) => {
      dragged ||= isDrag(press, now);
      if (dragged && this.cancelled) move(now);
    };
    track(this.app.canvas.element, press, moved, finish);
  }

  private pan(press: PointerEvent): void {
    let last = press;
    track(this.app.canvas.element, press, (now) => {
      this.app.canvas.camera.panBy(now.clientX - last.clientX, now.clientY - last.clientY);
      last = now;
    });
  }

  private outline(press: PointerEvent): void {
    const { canvas, editing } = this.app;
    const drawn = (now: PointerEvent) => spanning(canvas.camera.pointOf(press), canvas.camera.pointOf(now));
    this.follow(
      press,
      (now) => canvas.mark({ outline: drawn(now) }),
      (end, dragged) => {
        canvas.setTool("select");
        if (end) editing.annotate("highlight", dragged ? drawn(end) : { ...drawn(end), w: 300, h: 180 });
      },
    );
  }

  private use(spot: Spot, press: PointerEvent): void {
    if (spot.kind === "corner") this.resize(spot, press);
    else if (spot.kind === "port" && this.app.store.editable) this.link(spot, press);
    else if (spot.kind === "order" && this.app.store.editable) this.order(spot, press);
    else
      this.follow(
        press,
        () => {},
        (end, dragged) => end && !dragged && this.click(spot),
      );
  }

  private click(spot: Spot): void {
    const { store, editing, results, inspector, canvas } = this.app;
    store.select([spot.item.key]);
    if (spot.kind === "toggle") editing.fold(spot.item.container);
    else if (spot.kind === "failure") canvas.show([`n:${spot.node}`], true);
    else if ("shows" in spot && spot.shows) results.look(spot.shows.id);
    else if (spot.kind === "chip") inspector.open("inputs");
  }

  private link(spot: Extract<Spot, { kind: "port" }>, press: PointerEvent): void {
    const [{ canvas, store, adding }, { item, side }] = [this.app, spot];
    const under = (event: PointerEvent) => {
      const found = canvas.scene.itemAt(canvas.camera.pointOf(event), 10);
      return found?.kind === "card" ? found : undefined;
    };
    // A container takes no rows, so an edge that is dropped on its port or header is one of order.
    const group = (event: PointerEvent) => (under(event) ? undefined : this.endAt(event));
    const linkTo = (now: PointerEvent) => {
      const point = canvas.camera.pointOf(now);
      return side === "out" ? { from: outPort(item.box), to: point } : { from: point, to: inPort(item.box, 0, 1) };
    };
    this.follow(
      press,
      (now) => canvas.mark({ link: linkTo(now), target: under(now)?.key ?? group(now) }),
      async (end, dragged) => {
        if (!end || !canvas.camera.holds(end)) return;
        const [id, other] = [item.card.id, under(end)?.card.id];
        if (!dragged) this.click(spot);
        else if (group(end)) this.runAfter(item.key, group(end), side);
        else if (other === undefined) {
          canvas.mark({ link: linkTo(end) });
          await adding.pickAt(end, side === "out" ? { after: id } : { before: id });
          canvas.mark({});
        } else if (other !== id) {
          store.command("connect", side === "out" ? { source: id, target: other } : { source: other, target: id });
        }
      },
    );
  }

  private endAt(event: PointerEvent): Key | undefined {
    const { canvas, store } = this.app;
    const key = canvas.scene.itemAt(canvas.camera.pointOf(event), 10)?.key;
    return isEnd(store, key) ? key : undefined;
  }

  private runAfter(own: Key, other: Key | undefined, side: "in" | "out"): void {
    if (!other || other === own) return;
    this.app.store.command("run_after", side === "out" ? { first: own, later: other } : { first: other, later: own });
  }

  private order(spot: Extract<Spot, { kind: "order" }>, press: PointerEvent): void {
    const [{ canvas }, { item, side }] = [this.app, spot];
    this.follow(
      press,
      (now) => {
        const [port, point] = [orderPort(item, side), canvas.camera.pointOf(now)];
        const ends = side === "out" ? { from: port, to: point } : { from: point, to: port };
        canvas.mark({ link: { ...ends, orders: true }, target: this.endAt(now) });
      },
      (end, dragged) => {
        if (end && !dragged) this.click(spot);
        else if (end && canvas.camera.holds(end)) this.runAfter(item.key, this.endAt(end), side);
      },
    );
  }

  private resize({ item }: Extract<Spot, { kind: "corner" }>, press: PointerEvent): void {
    const { canvas, store } = this.app;
    const draft: Draft = { boxes: new Map() };
    const sized = (now: PointerEvent) => {
      const [from, to] = [canvas.camera.pointOf(press), canvas.camera.pointOf(now)];
      const [w, h] = [item.box.w + to.x - from.x, item.box.h + to.y - from.y].map((size) =>
        Math.max(SMALLEST_ANNOTATION, Math.round(size)),
      );
      draft.boxes.set(item.key, { w, h });
      canvas.propose(draft);
      return { width: w, height: h };
    };
    this.follow(press, sized, async (end, dragged) => {
      if (end && dragged) await store.command("set_annotation", { id: item.annotation.id, changes: sized(end) });
      canvas.withdraw(draft);
    });
  }

  private hover(event: PointerEvent | undefined): void {
    const { canvas, store } = this.app;
    [this.pointer, this.cameLast] = [event, Boolean(event)];
    if (event?.buttons) return;
    const onStage = event && canvas.stage.contains(event.target as Node) ? event : undefined;
    const spot = onStage && this.spotAt(onStage);
    const item = spot?.item ?? (onStage && canvas.scene.itemAt(canvas.camera.pointOf(onStage)));
    canvas.stage.style.cursor = spot ? CURSORS[spot.kind] : item && store.editable ? "move" : "";
    canvas.stage.title = spot?.tip ?? (item ? tipOf(item, store) : "");
    if (canvas.hovered === item?.key) return;
    canvas.hovered = item?.key;
    canvas.repaint();
  }

  private doubleClick(event: MouseEvent): void {
    const { canvas, store, editing, adding } = this.app;
    const item = canvas.scene.itemAt(canvas.camera.pointOf(event));
    if (!store.editable || canvas.tool !== "select" || this.spotAt(event) || isAdding(event)) return;
    if (item) editing.rename(item.key);
    else adding.pickAt(event, adding.onEdge(event));
  }

  private menu(event: MouseEvent): void {
    const { canvas, store, menus } = this.app;
    event.preventDefault();
    if (event.button !== 2) return; // the menu key is an action of its own; on macOS, Ctrl and a click selects
    const point = canvas.camera.pointOf(event);
    const item = canvas.scene.itemAt(point);
    const wire = item ? undefined : canvas.scene.wireAt(point, 8 / canvas.camera.zoom);
    if (!item || !store.selection.has(item.key)) store.select(item ? [item.key] : []);
    menus.openAt(event, wire);
  }

  private wheel(event: WheelEvent): void {
    const { camera } = this.app.canvas;
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey) camera.zoomBy(Math.exp(-clamp(event.deltaY, -50, 50) / 250), event);
    else if (event.shiftKey) camera.panBy(-(event.deltaX || event.deltaY), 0);
    else if (document.fullscreenElement) camera.panBy(-event.deltaX, -event.deltaY);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) camera.panBy(-event.deltaX, 0);
    else return; // the notebook scrolls
    event.preventDefault();
  }
}

function isAdding(event: MouseEvent | undefined): boolean {
  return Boolean(event && (event.shiftKey || event.ctrlKey || event.metaKey));
}
