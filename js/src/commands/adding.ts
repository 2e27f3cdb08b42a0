// The ways in which a step or an edge comes into the flow, and the finding of what is there.

import type { App } from "../app";
import { HEIGHT, type Point, snapped, WIDTH } from "../canvas/geometry";
import { h, isDrag, track, typeIcon } from "../dom";
import { pointer } from "../overlays/float";
import { type Choice, pick } from "../overlays/picker";
import type { Addable, Card } from "../types";

/** The steps between which a new one goes. */
export interface Between {
  after?: string;
  before?: string;
}

export class Adding {
  private dropDrag: (() => void) | undefined;

  constructor(private readonly app: App) {}

  /** Give up the drag from the palette that is under way. Returns whether there was one. */
  cancel(): boolean {
    const { dropDrag } = this;
    dropDrag?.();
    return Boolean(dropDrag);
  }

  /** After the selected step if it can read one; or else near the top left of the view. */
  add(what: Addable): Promise<void> {
    const after = this.readsRows(what) ? this.app.store.card?.id : undefined;
    return this.put(what, { after });
  }

  /** Ask which step to add, from the keyboard. */
  async ask(between: Between): Promise<void> {
    const { x, y, w } = this.app.placeOf();
    const what = await this.pick(between, { x: between.before ? x : x + Math.min(w, WIDTH) + 12, y });
    if (what) await this.put(what, between);
  }

  /** Ask which step to add where the pointer is. A step on the end of a dragged edge has its port there. */
  async pickAt(event: MouseEvent, between: Between): Promise<void> {
    const { x, y } = this.app.canvas.camera.pointOf(event);
    const left = !between.after === !between.before ? WIDTH / 2 : between.before ? WIDTH : 0;
    const what = await this.pick(between, pointer(event));
    if (what) await this.put(what, between, { x: x - left, y: y - HEIGHT / 2 });
  }

  onEdge(event: MouseEvent): Between {
    const [after, before] = this.app.moving.wireAt(this.app.canvas.camera.pointOf(event))?.edges[0] ?? [];
    return { after, before };
  }

  /** Follow a press on a row of the palette. `clicked` is called if it turns out to be no drag. */
  drag(what: Addable, name: string, row: HTMLElement, press: PointerEvent, clicked: () => void): void {
    const { canvas, root, list } = this.app;
    const ghost = h("div", { class: "cf-item cf-ghost" }, typeIcon(this.typeOf(what)), name);
    this.dropDrag = () => {
      this.dropDrag = undefined;
      ghost.remove();
      canvas.mark({});
    };
    const move = (now: PointerEvent) => {
      if (!this.dropDrag || (!ghost.isConnected && !isDrag(press, now))) return;
      const [{ left, top }, { card, wire }] = [root.getBoundingClientRect(), this.landing(what, now)];
      Object.assign(ghost.style, { left: `${now.clientX - left}px`, top: `${now.clientY - top}px` });
      if (!ghost.isConnected) root.append(ghost);
      canvas.mark({ wire, target: card && `n:${card.id}` });
    };
    track(row, press, move, (end) => {
      const dragged = ghost.isConnected;
      if (!this.cancel() || !end) return;
      this.app.focus();
      if (!dragged) clicked();
      if (!dragged || !canvas.camera.holds(end)) return;
      const [{ card, wire }, { x, y }] = [this.landing(what, end), canvas.camera.pointOf(end)];
      const [after, before] = wire?.edges[0] ?? [];
      if (list.isOpen) this.add(what);
      else if (card) this.put(what, this.readsRows(what) ? { after: card.id } : { before: card.id });
      else this.put(what, { after, before }, { x: x - WIDTH / 2, y: y - HEIGHT / 2 });
    });
  }

  async connect(source: Card): Promise<void> {
    const { store, root } = this.app;
    const free = (card: Card) =>
      card !== source &&
      !card.sources.includes(source.id) &&
      card.sources.length < (store.typeOf(card).inputs ?? Infinity);
    const choices = [...store.cards.values()].filter(free).map((card) => this.choiceOf(card, card.id));
    const target = await pick(root, "Connect to", choices, this.app.placeOf());
    if (target !== undefined) await store.command("connect", { source: source.id, target });
  }

  async find(): Promise<void> {
    const { store, root, canvas } = this.app;
    const choices = store.keys().map((value) => {
      const card = value[0] === "n" ? store.cards.get(value.slice(2)) : undefined;
      return card ? this.choiceOf(card, value) : { value, ...store.describe(value) };
    });
    const { left, top } = canvas.element.getBoundingClientRect();
    const key = await pick(root, "Find", choices, { x: left + 8, y: top + 8 });
    if (!key) return;
    canvas.show([key], true);
    this.app.focus();
  }

  private choiceOf<T>(card: Card, value: T): Choice<T> {
    return {
      value,
      ...this.app.store.describe(`n:${card.id}`),
      words: `${card.id} ${card.summary} ${card.description}`,
    };
  }

  private typeOf(what: Addable) {
    return this.app.store.typeOf("type" in what ? what : { type: "table" });
  }

  private readsRows(what: Addable): boolean {
    return this.typeOf(what).inputs !== 0;
  }

  private landing(what: Addable, event: MouseEvent) {
    const { canvas, moving, list } = this.app;
    if (list.isOpen || !canvas.camera.holds(event)) return {};
    const point = canvas.camera.pointOf(event);
    const item = canvas.scene.itemAt(point);
    if (item?.kind === "card") return { card: item.card };
    return { wire: this.readsRows(what) ? moving.wireAt(point) : undefined };
  }

  private pick({ after, before }: Between, at: Point): Promise<Addable | undefined> {
    const { store, root } = this.app;
    const types = store.palette
      .filter(({ inputs }) => !after || inputs !== 0)
      .map(
        (look): Choice<Addable> => ({
          value: { type: look.type },
          name: look.title,
          detail: look.folder,
          words: look.about,
          look,
        }),
      );
    const look = store.typeOf({ type: "table" });
    const tables = (after ? [] : store.tableFolders()).flatMap(({ name: detail, schema, tables }) =>
      tables.map(
        (name): Choice<Addable> => ({
          value: { table: [schema, name] },
          name,
          detail,
          words: `${detail}.${name}`,
          look,
        }),
      ),
    );
    return pick(root, after && before ? "Insert a step" : "Add a step", [...types, ...tables], at);
  }

  private async put(what: Addable, between: Between, corner?: Point): Promise<void> {
    const { store, canvas } = this.app;
    const [{ view, zoom }, exact] = [canvas.camera, Boolean(corner)];
    const wanted = corner ?? { x: view.x + 24 / zoom, y: view.y + 24 / zoom };
    const { x, y } = canvas.snap ? snapped(wanted) : wanted;
    const added = store.command<string>("add", { ...what, ...between, at: [x, y], exact });
    await this.app.typeAhead.until(added, (id) => canvas.show([`n:${id}`]));
  }
}
