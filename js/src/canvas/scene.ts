// Where everything is. The canvas, the minimap and the export all draw this.

import type { Key } from "../selection";
import type { Store } from "../store";
import type { Annotation, Card, Container } from "../types";
import * as geometry from "./geometry";
import { around, type Box, grown, HEADER, HEIGHT, holds, PADDING, type Point, WIDTH } from "./geometry";
import { distanceTo, orderRoute, route } from "./routes";

interface Placed {
  key: Key;
  box: Box;
  /** The part by which it is picked up. The inside of an open container or a highlight belongs to the canvas. */
  grip: Box;
}

export type CardItem = Placed & { kind: "card"; card: Card };
export type ContainerItem = Placed & { kind: "container"; container: Container; members: Card[] };
export type AnnotationItem = Placed & { kind: "annotation"; annotation: Annotation };
export type Item = CardItem | ContainerItem | AnnotationItem;

export interface Wire {
  id: string;
  source: Item;
  target: Item;
  from: Point;
  to: Point;
  controls: Point[];
  /** The flow's edges that it stands for: several, where it ends at a collapsed container. */
  edges: [string, string][];
  /** The ids of the ordering edges that it stands for. It then has no `edges`. */
  orderings: string[];
  cycle: boolean;
  idle: boolean;
}

/** What a gesture has changed, until the kernel has it. */
export interface Draft {
  boxes: Map<Key, Partial<Box>>;
  /** The moved nodes may be leaving their containers, which stay as they were. */
  leaving?: boolean;
}

/** Open containers and highlights lie under the edges. */
export function isBackdrop(item: Item): boolean {
  return item.grip !== item.box;
}

export function nameOf(item: Item): string {
  if (item.kind === "card") return item.card.label || item.card.id;
  return item.kind === "container" ? item.container.label : item.annotation.text;
}

export class Scene {
  /** From the bottom up. The members of a collapsed container are not among them. */
  readonly items = new Map<Key, Item>();
  readonly wires: Wire[] = [];
  readonly bounds: Box;

  constructor(
    private readonly store: Store,
    private readonly drafts: Draft[] = [],
  ) {
    const members = new Map<string | null, Card[]>();
    for (const card of store.cards.values()) {
      if (!members.get(card.container)?.push(card)) members.set(card.container, [card]);
    }
    this.addAnnotations("highlight");
    for (const container of store.containers.values()) this.addContainer(container, members.get(container.id) ?? []);
    this.addAnnotations("note");
    for (const card of store.cards.values()) {
      const [key, box] = [`n:${card.id}` as const, this.boxOf(card)];
      const hidden = store.containers.get(card.container ?? "")?.collapsed;
      if (!hidden) this.items.set(key, { kind: "card", key, box, grip: box, card });
    }
    this.addWires();
    const bends = this.wires.flatMap(({ controls }) => controls.map((point) => geometry.square(point, 0)));
    this.bounds = around([...[...this.items.values()].map((item) => item.box), ...bends]);
  }

  /** The item itself, or the collapsed container that hides it. */
  shown(key: Key): Item | undefined {
    const home = key.startsWith("n") && this.store.cards.get(key.slice(2))?.container;
    return this.items.get(key) ?? (home ? this.items.get(`c:${home}`) : undefined);
  }

  itemAt(point: Point, margin = 0): Item | undefined {
    return [...this.items.values()].findLast(({ grip }) => holds(margin ? grown(grip, margin) : grip, point));
  }

  containerAt(point: Point): ContainerItem | undefined {
    return [...this.items.values()]
      .filter((item) => item.kind === "container")
      .findLast(({ box }) => holds(box, point));
  }

  wireAt(point: Point, within: number): Wire | undefined {
    let [found, least] = [undefined as Wire | undefined, within];
    for (const wire of this.wires) {
      const { from, to, controls } = wire;
      if (!holds(grown(geometry.spanning(from, to), within + HEIGHT), point)) continue;
      const distance = distanceTo(point, from, controls, to);
      if (distance < least) [found, least] = [wire, distance];
    }
    return found;
  }

  boxOf({ id, x, y }: Card, drafts = this.drafts): Box {
    return this.drafted(`n:${id}`, { x, y, w: WIDTH, h: HEIGHT }, drafts);
  }

  private drafted(key: Key, box: Box, drafts: Draft[]): Box {
    for (const draft of drafts) Object.assign(box, draft.boxes.get(key));
    return box;
  }

  private addAnnotations(kind: Annotation["kind"]): void {
    for (const annotation of this.store.annotations.values()) {
      const { id, x, y, width: w, height: h } = annotation;
      const [key, box] = [`a:${id}` as const, this.drafted(`a:${id}`, { x, y, w, h }, this.drafts)];
      const grip = kind === "note" ? box : { ...box, h: HEADER };
      if (annotation.kind === kind) this.items.set(key, { kind: "annotation", key, box, grip, annotation });
    }
  }

  private addContainer(container: Container, members: Card[]): void {
    const drafts = this.drafts.filter((draft) => !draft.leaving);
    const inner = around(members.map((card) => this.boxOf(card, drafts)));
    const { x, y, w, h } = grown(inner, PADDING);
    const box = container.collapsed ? { ...inner, w: WIDTH, h: HEIGHT } : { x, y: y - HEADER, w, h: h + HEADER };
    const [key, grip] = [`c:${container.id}` as const, container.collapsed ? box : { ...box, h: HEADER }];
    this.items.set(key, { kind: "container", key, box, grip, container, members });
  }

  private addWires(): void {
    const { store } = this;
    const solid = [...this.items.values()].filter((item) => item.kind !== "annotation" && !isBackdrop(item));
    const [obstacles, made] = [solid.map((item) => item.box), new Map<string, Wire>()];
    for (const card of store.cards.values()) {
      const target = this.shown(`n:${card.id}`);
      const ports = target?.kind === "card" ? (store.typeOf(card).inputs ?? 1) : 1;
      store.inputsOf(card).forEach((input, at) => {
        const source = this.shown(`n:${input.id}`);
        if (!source || !target || (source === target && source.kind === "container")) return;
        const id = `${source.key.length} ${source.key}${target.key} ${Math.min(at, ports - 1)}`;
        const edge: [string, string] = [input.id, card.id];
        if (made.get(id)?.edges.push(edge)) return;
        const port = geometry.inPort(target.box, at, ports);
        const [from, to] = [geometry.outPort(source.box), { ...port, x: port.x - 4 }];
        const [cycle, idle] = [card.cycle !== null && card.cycle === input.cycle, store.factsOf(input).idle !== null];
        made.set(id, {
          id,
          source,
          target,
          from,
          to,
          controls: route(from, to, obstacles),
          edges: [edge],
          orderings: [],
          cycle,
          idle,
        });
      });
    }
    const drop = (item: Item) =>
      isBackdrop(item) ? 0 : geometry.orderPort(item, "in").y - geometry.centre(item.box).y;
    for (const ordering of store.orderings.values()) {
      const [source, target] = [this.shown(ordering.first), this.shown(ordering.later)];
      const id = JSON.stringify([source?.key, target?.key, "order"]);
      if (!source || !target || source === target || made.get(id)?.orderings.push(ordering.id)) continue;
      const [from, port] = [geometry.orderPort(source, "out"), geometry.orderPort(target, "in")];
      const to = { ...port, x: port.x - (target.kind === "card" ? 1 : 8) };
      const way = { from, to, controls: orderRoute(from, to, [source, target].map(drop), obstacles) };
      made.set(id, { id, source, target, ...way, edges: [], orderings: [ordering.id], cycle: false, idle: false });
    }
    this.wires.push(...made.values());
  }
}
