// Edits of what is selected, which ask a question first or do something after.

import type { App } from "../app";
import { type Box, centre, HEIGHT, overlap, type Point, SMALLEST_ANNOTATION } from "../canvas/geometry";
import { uniqueId } from "../dom";
import { editInPlace } from "../overlays/inline";
import { pick } from "../overlays/picker";
import { type Key, keysOf } from "../selection";
import type { Card, Container, Ids } from "../types";

const NOTE = { w: 180, h: 100 };

export class Editing {
  constructor(private readonly app: App) {}

  /** The selected steps and containers. */
  get switchable(): (Card | Container)[] {
    const { ids, cards, containers } = this.app.store;
    return [
      ...ids.nodes.flatMap((id) => cards.get(id) ?? []),
      ...ids.containers.flatMap((id) => containers.get(id) ?? []),
    ];
  }

  get isDisabled(): boolean {
    return this.switchable.length > 0 && this.switchable.every((thing) => thing.disabled);
  }

  async remove(heal: boolean): Promise<void> {
    const { store, canvas, list } = this.app;
    if (!store.selection.size) return canvas.cut();
    const next = list.isOpen ? list.beside(store.selection) : [];
    if ((await store.command("remove", { ids: store.ids, heal })) !== undefined && next.length) store.select(next);
  }

  async duplicate(): Promise<void> {
    const { store, canvas } = this.app;
    const copies = store.command<Ids>("duplicate", { ids: store.ids });
    await this.app.typeAhead.until(copies, (made) => canvas.show(keysOf(made)));
  }

  /** With the `merge` of the edit that made the thing, making and naming it are one undo step. */
  async rename(key: Key, merge = uniqueId()): Promise<void> {
    const [{ store, root }, id] = [this.app, key.slice(2)];
    const [card, container, annotation] = [store.cards.get(id), store.containers.get(id), store.annotations.get(id)];
    const box = this.app.placeOf(key);
    if (key[0] === "n" && card) {
      const place = this.app.list.isOpen ? box : { ...box, y: box.y + (box.h * 28) / HEIGHT - 13 };
      const value = await editInPlace(root, "Name of the step", card.label || card.id, place, false);
      if (value !== undefined) await store.command("set", { node: id, field: "label", value });
    } else if (key[0] === "c" && container) {
      const label = await editInPlace(root, "Name of the container", container.label, box, false);
      if (label !== undefined) await store.command("set_container", { id, changes: { label }, merge });
    } else if (annotation) {
      // A note can be long, so it is kept as it is typed.
      let sent = annotation.text;
      const send = (text: string) => {
        if (text !== sent) store.command("set_annotation", { id, changes: { text }, merge });
        sent = text;
      };
      const isNote = annotation.kind === "note";
      const name = isNote ? "Text of the note" : "Label of the highlight";
      send((await editInPlace(root, name, annotation.text, box, isNote, send)) ?? annotation.text);
    }
  }

  /** A note at a point of the flow; or else above what is selected, or the middle of the view, where it is clear. */
  addNote(at?: Point): Promise<void> {
    const { canvas, store } = this.app;
    const [beside, middle] = [store.only && canvas.scene.shown(store.only)?.box, centre(canvas.camera.view)];
    const corner = beside
      ? { x: beside.x, y: beside.y - NOTE.h - 16 }
      : { x: middle.x - NOTE.w / 2, y: middle.y - NOTE.h / 2 };
    const solid = [...canvas.scene.items.values()].filter(
      (item) => item.kind === "card" || (item.kind === "annotation" && item.annotation.kind === "note"),
    );
    for (const { box } of solid.sort((one, other) => other.box.y - one.box.y))
      if (overlap(box, { ...corner, ...NOTE })) corner.y = box.y - NOTE.h - 16;
    return this.annotate("note", { ...(at ?? corner), ...NOTE });
  }

  async annotate(kind: "note" | "highlight", { x, y, w, h }: Box): Promise<void> {
    const box = [x, y, Math.max(w, SMALLEST_ANNOTATION), Math.max(h, SMALLEST_ANNOTATION)];
    await this.makeAndName("a", "annotate", { kind, box });
  }

  group(): Promise<void> {
    return this.makeAndName("c", "group", { ids: this.app.store.ids });
  }

  async ungroup(): Promise<void> {
    const { store } = this.app;
    const nodes = store.ids.containers.flatMap((id) => store.membersOf(id)).map((card) => card.id);
    if ((await store.command("ungroup", { ids: store.ids })) !== undefined) store.select(keysOf({ nodes }));
  }

  fold({ id, collapsed }: Container): void {
    this.app.store.command("set_container", { id, changes: { collapsed: !collapsed } });
  }

  async tidy(action: string, title: string): Promise<void> {
    const { store, toast } = this.app;
    if (await store.command<boolean>("tidy", { action, ids: store.ids, title })) toast.say("Layout updated", true);
  }

  async convert(card: Card): Promise<void> {
    const { store, root, toast } = this.app;
    const choices = store.palette
      .filter(({ type }) => type !== card.type)
      .map((type) => ({ value: type, name: type.title, detail: type.folder, look: type }));
    const type = await pick(root, "Convert to", choices, this.app.placeOf());
    const dropped = type && (await store.command<string[]>("convert", { node: card.id, type: type.type }));
    if (type && dropped)
      toast.say(`Converted to ${type.title}${dropped.length ? `, without: ${dropped.join(", ")}` : ""}`, true);
  }

  private async makeAndName(kind: "a" | "c", command: string, args: object): Promise<void> {
    const [{ store }, merge] = [this.app, uniqueId()];
    await this.app.typeAhead.until(store.command<string>(command, { ...args, merge }), (id) => {
      store.select([`${kind}:${id}`]);
      this.rename(`${kind}:${id}`, merge);
    });
  }
}
