import cytoscape, { type Core, type EdgeCollection } from "cytoscape";
import { h, iconButton } from "../dom";
import { ICONS } from "../icons";
import { recall, remember } from "../preferences";
import type { Key } from "../selection";
import type { Store } from "../store";
import type { Viewport } from "../types";
import { Camera } from "./camera";
import { around, type Box, centre, GRID, grown, overlap, type Point, spanning } from "./geometry";
import { Graph, STYLE } from "./graph";
import { paintCounts, paintTrace } from "./labels";
import { DETAIL_ZOOM, type Look, steady } from "./look";
import { Minimap } from "./minimap";
import { penFor } from "./pen";
import { ORDER_DASH, paintBackdrops, paintCurve, paintSolids, paintWire, paintWires } from "./picture";
import { RENDERER, selectionBox } from "./renderer";
import { route } from "./routes";
import { type Draft, Scene, type Wire } from "./scene";
import { readTheme, type Theme, watchTheme } from "./theme";

/** What a gesture shows while it lasts. */
export interface Marks {
  link?: { from: Point; to: Point; orders?: boolean };
  outline?: Box;
  wire?: Wire;
  target?: Key;
}

/** The picture of the flow. cytoscape holds the view, selection and dragging; we paint. */
export class Canvas {
  readonly element: HTMLElement;
  readonly stage = h("div", { class: "cf-stage", tabindex: "0", role: "application", "aria-label": "Canvas" });
  readonly cy: Core;
  readonly graph: Graph;
  readonly camera: Camera;
  scene: Scene;
  theme: Theme;
  tool: "select" | "pan" | "highlight" = "select";
  snap = recall("snap", false);
  heat = false;
  hovered: Key | undefined;
  /** Called after each frame. */
  onPaint: () => void = () => {};
  private readonly layer = h("canvas", { class: "cf-layer" });
  readonly cutter = iconButton("Disconnect", ICONS.close, () => this.cut(), "Delete");
  private readonly minimap: Minimap;
  private readonly sizes: ResizeObserver;
  /** With null, it shows whenever part of the flow is out of view. */
  private wantsMinimap = recall<boolean | null>("minimap", null);
  private chosen: EdgeCollection;
  private marks: Marks = {};
  private drafts: Draft[] = [];
  private version = -1;
  private opened = false;
  private frame = 0;

  constructor(
    private readonly store: Store,
    viewport: Viewport | null,
    private readonly signal: AbortSignal,
  ) {
    this.cutter.classList.add("cf-cutter");
    this.cutter.hidden = true;
    this.element = h("div", { class: "cf-canvas" }, this.stage, this.layer, this.cutter);
    this.theme = readTheme(this.element);
    this.scene = new Scene(store);
    this.stage.style.position = "relative";
    this.cy = cytoscape({
      ...RENDERER,
      container: this.stage,
      style: STYLE,
      layout: { name: "preset", fit: false },
      minZoom: 0.0002,
      maxZoom: 2,
      userPanningEnabled: false,
      userZoomingEnabled: false,
    });
    this.graph = new Graph(this.cy);
    this.camera = new Camera(
      this.cy,
      () => this.scene,
      (rest) => store.kernel.tell("look", rest),
    );
    this.minimap = new Minimap(this.camera, () => this.repaint());
    this.element.append(this.minimap.element);
    this.cy.on("stale", () => this.repaint());
    this.layer.addEventListener("contextrestored", () => this.repaint()); // as after a laptop's sleep
    this.chosen = this.cy.edges(":selected");
    this.cy.on("select unselect remove", "edge", ({ type, target }) => {
      this.chosen = type === "select" ? this.chosen.union(target) : this.chosen.difference(target);
    });

    this.sizes = new ResizeObserver(() => {
      if (!this.stage.clientWidth || !this.stage.clientHeight) return; // a cell can start hidden
      this.cy.resize();
      if (!this.opened) this.open(viewport);
      this.paint();
    });
    this.sizes.observe(this.stage);
    watchTheme(() => this.opened && this.restyle(), signal);
    signal.addEventListener("abort", () => {
      this.sizes.disconnect();
      this.cy.destroy();
    });
    store.watch(() => this.follow());
  }

  get hasMinimap(): boolean {
    return !this.minimap.element.hidden;
  }

  get look(): Look {
    const { store, theme, hovered, heat } = this;
    return {
      store,
      theme,
      hovered,
      heat,
      zoom: this.camera.zoom,
      selection: store.selection,
      target: this.marks.target,
    };
  }

  get selectedWires(): Wire[] {
    const ids = new Set(this.chosen.map((edge) => edge.id()));
    return ids.size ? this.scene.wires.filter((wire) => ids.has(wire.id)) : [];
  }

  focus(): void {
    this.stage.focus({ preventScroll: true });
  }

  /** Select some things, and bring them into view. With `close`, go near enough to read them. */
  show(keys: Key[], close = false): void {
    this.store.select(keys);
    const boxes = keys.flatMap((key) => this.scene.shown(key)?.grip ?? []);
    if (!boxes.length || !this.opened) return;
    if (close) this.camera.centreOn(centre(around(boxes)), this.camera.zoom < DETAIL_ZOOM ? 1 : this.camera.zoom);
    else this.camera.reveal(around(boxes), this.minimap.element.getBoundingClientRect());
  }

  /** Zoom to 100% on what is selected; or else on the middle of the view, or the nearest thing if that would be empty. */
  actualSize(): void {
    const [{ camera, scene }, middle] = [this, centre(this.camera.view)];
    const boxes = [...this.store.selection].flatMap((key) => scene.shown(key)?.grip ?? []);
    camera.centreOn(boxes.length ? centre(around(boxes)) : middle, 1);
    const [grips, { view }] = [[...scene.items.values()].map((item) => item.grip), camera];
    const far = (box: Box) => Math.hypot(centre(box).x - middle.x, centre(box).y - middle.y);
    const nearest = grips.some((grip) => overlap(grip, view)) ? undefined : grips.sort((a, b) => far(a) - far(b))[0];
    if (nearest) camera.centreOn(centre(nearest));
  }

  releaseWires(): void {
    this.chosen.unselect();
  }

  cut(): void {
    const { store, selectedWires: wires } = this;
    const [edges, orderings] = [wires.flatMap((wire) => wire.edges), wires.flatMap((wire) => wire.orderings)];
    store.command("disconnect", store.cutting(edges, orderings));
    this.focus();
  }

  setTool(tool: Canvas["tool"]): void {
    this.tool = this.element.dataset.tool = tool;
    this.store.changed();
  }

  toggleSnap(): void {
    this.snap = !this.snap;
    remember("snap", this.snap);
    this.store.changed();
  }

  toggleMinimap(): void {
    this.wantsMinimap = !this.hasMinimap;
    remember("minimap", this.wantsMinimap);
    this.paint();
  }

  mark(marks: Marks): void {
    this.marks = marks;
    this.repaint();
  }

  /** Show a change before the kernel has it; again, if it has changed. */
  propose(draft: Draft): void {
    if (!this.drafts.includes(draft)) this.drafts.push(draft);
    this.rebuild();
  }

  /** Go back to what the kernel has, which by now holds the change unless it was refused. */
  withdraw(draft: Draft): void {
    this.drafts = this.drafts.filter((other) => other !== draft);
    this.rebuild();
  }

  repaint(): void {
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  private open(viewport: Viewport | null): void {
    this.opened = true;
    this.theme = readTheme(this.element);
    this.camera.open(viewport);
    this.graph.show(this.scene);
    this.follow();
  }

  private follow(): void {
    const { store } = this;
    if (this.signal.aborted) return;
    if (store.version !== this.version) {
      const wasEmpty = this.scene.items.size === 0;
      this.version = store.version;
      this.rebuild();
      if (this.opened && wasEmpty && store.cards.size > 1) this.camera.open(null);
    }
    this.graph.select(store.selection);
    this.cy.autoungrabify(!store.editable);
    this.repaint();
  }

  private rebuild(): void {
    if (this.signal.aborted) return;
    this.scene = new Scene(this.store, this.drafts);
    if (this.opened) this.graph.show(this.scene);
    this.repaint();
  }

  private restyle(): void {
    const theme = readTheme(this.element);
    if (!this.element.isConnected || JSON.stringify(theme) === JSON.stringify(this.theme)) return;
    this.theme = theme;
    this.repaint();
  }

  private paint(): void {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    if (!this.opened || this.signal.aborted) return;
    const { cy, scene, look, theme, camera } = this;
    if (!cy.width() || !cy.height()) {
      // A change of theme hides the page for less than a frame, which only a new observation would notice.
      this.sizes.unobserve(this.stage);
      this.sizes.observe(this.stage);
      return;
    }
    const [zoom, pan, view] = [cy.zoom(), cy.pan(), grown(camera.view, steady(100, look))];
    const items = [...scene.items.values()].filter((item) => overlap(item.box, view));
    const wires = scene.wires.filter(({ from, to }) => overlap(spanning(from, to), view));
    const [pen, { link, outline, wire }] = [
      penFor(this.layer, cy.width(), cy.height(), zoom, pan, devicePixelRatio),
      this.marks,
    ];
    paintBackdrops(pen, items, look);
    paintWires(pen, wires, look);
    for (const one of this.selectedWires) paintWire(pen, one, { stroke: theme.accent, width: steady(3, look) });
    const traced = new Set(this.store.trace?.edges.map((edge) => JSON.stringify(edge)));
    for (const one of traced.size ? wires : []) {
      if (one.edges.some((edge) => traced.has(JSON.stringify(edge))))
        paintCurve(pen, one, { stroke: theme.accent, width: steady(3.5, look) });
    }
    paintSolids(pen, items, look);
    if (this.store.trace) paintTrace(pen, items, look);
    else paintCounts(pen, items, wires, look);
    if (wire) paintCurve(pen, wire, { stroke: theme.accent, width: steady(5, look) });
    if (link) {
      const ink = link.orders ? { stroke: theme.order, dash: ORDER_DASH } : { stroke: theme.accent };
      paintCurve(pen, { ...link, controls: route(link.from, link.to, []) }, { ...ink, width: 2 });
    }
    if (outline) pen.rect(outline, 10, { stroke: theme.accent, width: steady(1.5, look), dash: [6, 5] });
    const box = selectionBox(cy);
    if (box) pen.rect(box, 0, { fill: theme.accent, stroke: theme.accent, width: 1 / zoom, alpha: 0.2 });

    const dots = this.snap && zoom >= 0.4;
    this.element.classList.toggle("cf-dotted", dots);
    const [size, shift] = [GRID * zoom, (GRID * zoom) / 2];
    if (dots)
      this.element.style.cssText = `background-size:${size}px ${size}px;background-position:${pan.x - shift}px ${pan.y - shift}px`;
    this.minimap.element.hidden = !scene.items.size || !(this.wantsMinimap ?? !camera.showsAll(scene.bounds));
    if (this.hasMinimap) this.minimap.paint(scene, look);
    const edges = this.chosen;
    const middle = edges.length === 1 && this.store.editable ? edges.first().renderedMidpoint() : null;
    this.cutter.hidden = !middle;
    if (middle) Object.assign(this.cutter.style, { left: `${middle.x}px`, top: `${middle.y}px` });
    this.onPaint();
  }
}
