// Moving what is selected, by the mouse or the arrow keys. A drop may also put a step on an edge or in a container.

import type { NodeSingular } from "cytoscape";
import { uniqueId } from "../dom";
import { type Key, keysOf } from "../selection";
import type { Store } from "../store";
import type { Canvas } from "./canvas";
import { around, type Box, centre, PADDING, type Point, snapped, square } from "./geometry";
import type { Draft, Wire } from "./scene";

const NUDGES_MERGE_MS = 1000;

interface Drag {
  node: NodeSingular;
  start: Point;
  corners: Map<Key, Point>;
  /** The corner that lands on the grid. The others keep their distance from it. */
  anchor: Point;
  draft: Draft;
  /** The one card that is dragged, if it has no edges and so could go on one. */
  loose?: string;
}

export class Moving {
  private drag: Drag | undefined;
  private pointer: PointerEvent | undefined;
  private nudged = { merge: "", at: 0, keys: "" };

  constructor(
    private readonly store: Store,
    private readonly canvas: Canvas,
    signal: AbortSignal,
  ) {
    const { cy } = canvas;
    for (const name of ["pointermove", "pointerup"] as const) {
      window.addEventListener(
        name,
        (event) => {
          this.pointer = event;
        },
        { capture: true, signal },
      );
    }
    let grabbed: Point = { x: 0, y: 0 };
    let node: NodeSingular | undefined;
    cy.on("grabon", ({ target }) => {
      [node, grabbed] = [target, { ...target.position() }];
    });
    cy.on("drag", ({ target }) => {
      if (target !== node) return;
      this.drag ??= this.begin(target, grabbed);
      this.follow(this.drag);
    });
    cy.on("freeon", () => this.drop());
  }

  /** Give up the drag that is under way. Returns whether there was one. */
  cancel(): boolean {
    const { drag, canvas } = this;
    if (!drag) return false;
    this.drag = undefined;
    canvas.cy.autoungrabify(true); // until the next change, by when the button is up
    canvas.graph.distrust([...this.store.selection, drag.node.id()]);
    canvas.mark({});
    canvas.withdraw(drag.draft);
    return true;
  }

  async nudge(dx: number, dy: number): Promise<void> {
    const [keys, now] = [[...this.store.selection].join(), performance.now()];
    const goesOn = keys === this.nudged.keys && now - this.nudged.at < NUDGES_MERGE_MS;
    this.nudged = { merge: goesOn ? this.nudged.merge : uniqueId(), at: now, keys };
    await this.send({ boxes: shifted(this.corners(this.store.selection), dx, dy) }, { merge: this.nudged.merge });
  }

  /** The edge on which a step would go if it were dropped at this point. */
  wireAt(point: Point): Wire | undefined {
    const wire = this.canvas.scene.wireAt(point, 22 / Math.min(this.canvas.camera.zoom, 1) ** 0.5);
    return wire?.edges.length === 1 ? wire : undefined;
  }

  private corners(keys: Iterable<Key>): Map<Key, Point> {
    const [{ store }, { scene }] = [this, this.canvas];
    const found = new Map<Key, Point>();
    for (const key of keys) {
      const item = scene.items.get(key);
      const cards =
        item?.kind === "container" ? item.members : key.startsWith("n") ? [store.cards.get(key.slice(2))] : [];
      for (const card of cards) if (card) found.set(`n:${card.id}`, scene.boxOf(card));
      if (item?.kind === "annotation") found.set(key, item.box);
    }
    return found;
  }

  private begin(node: NodeSingular, start: Point): Drag {
    const [{ store }, key] = [this, node.id() as Key];
    const corners = this.corners(store.selection.has(key) ? store.selection : [key]);
    const anchor = corners.get(key) ?? [...corners.values()][0] ?? start;
    const card = corners.size === 1 && key.startsWith("n") ? store.cards.get(key.slice(2)) : undefined;
    const isRead = card && [...store.cards.values()].some(({ sources }) => sources.includes(card.id));
    const loose = card && !card.sources.length && !isRead && store.typeOf(card).inputs !== 0 ? card.id : undefined;
    return { node, start, corners, anchor, loose, draft: { boxes: new Map() } };
  }

  private follow(drag: Drag): void {
    const [{ canvas, pointer }, { node, start, corners, draft }] = [this, drag];
    draft.boxes = shifted(corners, node.position("x") - start.x, node.position("y") - start.y);
    draft.leaving = this.regroups(drag);
    canvas.propose(draft);
    const point = pointer && canvas.camera.pointOf(pointer);
    if (draft.leaving) canvas.mark({ target: point && canvas.scene.containerAt(point)?.key });
    else canvas.mark({ wire: this.wireUnder(drag) });
  }

  private regroups({ node }: Drag): boolean {
    return Boolean(this.pointer?.ctrlKey || this.pointer?.metaKey) && node.id().startsWith("n");
  }

  private wireUnder({ loose }: Drag): Wire | undefined {
    const item = loose === undefined ? undefined : this.canvas.scene.items.get(`n:${loose}`);
    return item && this.wireAt(centre(item.box));
  }

  private async drop(): Promise<void> {
    const { drag, canvas, pointer, store } = this;
    if (!drag || !pointer) return;
    const [{ node, start, corners, anchor, draft, loose }, regroups] = [drag, this.regroups(drag)];
    if (regroups && !canvas.camera.holds(pointer)) {
      this.cancel();
      return store.changed();
    }
    const edge = regroups ? undefined : this.wireUnder(drag)?.edges[0];
    const home = canvas.scene.containerAt(canvas.camera.pointOf(pointer))?.container;
    let place = { x: anchor.x + node.position("x") - start.x, y: anchor.y + node.position("y") - start.y };
    const hidden = regroups && home?.collapsed && store.membersOf(home.id).map((card) => canvas.scene.boxOf(card, []));
    if (hidden) place = below(around(hidden), anchor, corners);
    else if (canvas.snap) place = snapped(place);
    this.drag = undefined;
    canvas.mark({});
    canvas.graph.distrust([...store.selection, node.id()]);
    draft.boxes = shifted(corners, place.x - anchor.x, place.y - anchor.y);
    if (edge) {
      await store.command("insert", { node: loose, source: edge[0], target: edge[1] });
      return canvas.withdraw(draft);
    }
    await this.send(draft, regroups ? { into: [home?.id ?? null] } : {});
    if (regroups && home?.collapsed) store.select(keysOf({ containers: [home.id] }));
  }

  private async send(draft: Draft, more: object): Promise<void> {
    const places = (kind: string) =>
      Object.fromEntries(
        [...draft.boxes].flatMap(([key, { x, y }]) => (key[0] === kind ? [[key.slice(2), [x, y]]] : [])),
      );
    this.canvas.propose(draft);
    await this.store.command("move", { nodes: places("n"), notes: places("a"), ...more });
    this.canvas.withdraw(draft);
  }
}

/** Where the anchor goes so that all that is dragged stands under a box, and covers none of it. */
function below(box: Box, anchor: Point, corners: Map<Key, Point>): Point {
  const { x, y } = around([...corners.values()].map((corner) => square(corner, 0)));
  return { x: box.x + anchor.x - x, y: box.y + box.h + 2 * PADDING + anchor.y - y };
}

function shifted(corners: Map<Key, Point>, dx: number, dy: number): Map<Key, Point> {
  return new Map([...corners].map(([key, { x, y }]) => [key, { x: x + dx, y: y + dy }]));
}
