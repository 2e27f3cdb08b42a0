import cytoscape, { type Core, type NodeSingular, type Position } from "cytoscape";
import { h, ICONS, iconButton } from "../dom";
import type { Store } from "../store";
import type { Viewport } from "../types";
import { Camera } from "./camera";
import { paintCard, paintLink } from "./cards";
import { HEIGHT, WIDTH } from "./geometry";
import { bend, elementId, mirror, stylesheet } from "./graph";
import { readTheme, type Theme, watchTheme } from "./theme";

const ZOOM_STEP = 1.25;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** The graph, and what the mouse and the keys do to it. */
export class Canvas {
  readonly element: HTMLElement;
  private readonly stage = h("div", { class: "cf-stage", tabindex: "0", role: "application", "aria-label": "Canvas" });
  private readonly overlay = h("canvas", { class: "cf-overlay" });
  private readonly cutter = iconButton("Disconnect", ICONS.close, () => this.removeSelection(), "Delete");
  private readonly percent = h("button", { type: "button", class: "cf-button cf-plain", title: "Zoom to 100%" });
  private readonly cy: Core;
  private readonly camera: Camera;
  private theme: Theme;
  private hovered: NodeSingular | undefined;
  private link: { from: NodeSingular; to: Position } | null = null;
  private opened = false;
  private lookTimer = 0;

  constructor(
    private readonly store: Store,
    viewport: Viewport | null,
    signal: AbortSignal,
  ) {
    const hint = h(
      "p",
      { class: "cf-empty" },
      "Click Telematics, Business or Table above to start, or import a YAML file.",
    );
    const zoom = h(
      "div",
      { class: "cf-zoom" },
      iconButton("Zoom out", ICONS.minus, () => this.look(() => this.camera.zoomBy(1 / ZOOM_STEP)), "-"),
      this.percent,
      iconButton("Zoom in", ICONS.plus, () => this.look(() => this.camera.zoomBy(ZOOM_STEP)), "+"),
      iconButton("Fit", ICONS.fit, () => this.look(() => this.camera.fit()), "F"),
    );
    this.percent.onclick = () => this.look(() => this.camera.zoomBy(1 / this.cy.zoom()));
    this.cutter.classList.add("cf-cutter");
    this.element = h("div", { class: "cf-canvas" }, this.stage, this.overlay, hint, this.cutter, zoom);
    this.theme = readTheme(this.element);
    this.stage.style.position = "relative";
    this.cy = cytoscape({
      container: this.stage,
      layout: { name: "preset", fit: false },
      minZoom: 0.04,
      maxZoom: 2,
      style: stylesheet(this.theme),
    });
    this.camera = new Camera(this.cy);
    this.listen();

    const sizes = new ResizeObserver(() => {
      if (!this.stage.clientWidth) return; // a cell can start hidden
      this.cy.resize();
      this.restyle();
      if (!this.opened) this.camera.open(viewport);
      this.opened = true;
    });
    sizes.observe(this.stage);
    watchTheme(() => this.restyle(), signal);
    signal.addEventListener("abort", () => {
      sizes.disconnect();
      this.cy.destroy();
    });

    store.watch(() => {
      if (signal.aborted) return;
      const wasEmpty = this.cy.nodes().empty();
      mirror(this.cy, store);
      if (this.opened && wasEmpty && this.cy.nodes().length > 1) this.camera.open(null);
      hint.hidden = store.cards.size > 0;
      this.paint();
    });
  }

  focus(): void {
    this.stage.focus({ preventScroll: true });
  }

  open(viewport: Viewport | null): void {
    this.camera.open(viewport);
  }

  /** Select a node, and bring it into view. */
  show(id: string): void {
    const node = this.cy.$id(elementId(id));
    if (node.empty()) return;
    this.cy.$(":selected").unselect();
    node.select();
    this.camera.reveal(node.nodes().first());
    this.store.select(id);
  }

  /** Add a node where it was dropped; or else after the selected one, or at the first free place in view. */
  async add(type: string, drop?: MouseEvent): Promise<void> {
    const { x1, y1 } = this.cy.extent();
    const point = drop && this.pointOf(drop);
    const place = point
      ? { x: point.x - WIDTH / 2, y: point.y - HEIGHT / 2, exact: true }
      : { x: x1 + 24, y: y1 + 24, after: this.store.selected };
    const id = await this.store.command<string>("add", { type, ...place });
    if (id !== undefined) this.show(id);
  }

  holds({ clientX, clientY }: MouseEvent): boolean {
    const { left, right, top, bottom } = this.stage.getBoundingClientRect();
    return clientX >= left && clientX <= right && clientY >= top && clientY <= bottom;
  }

  private listen(): void {
    const { cy, stage, element, store } = this;
    let selecting = 0;
    cy.on("render", () => this.paint());
    cy.on("tapstart", () => this.focus());
    cy.on("position", "node", (event) => event.target.connectedEdges().forEach(bend));
    cy.on("select unselect", () => {
      cancelAnimationFrame(selecting);
      selecting = requestAnimationFrame(() => {
        const nodes = cy.nodes(":selected");
        store.select(nodes.length === 1 ? nodes.first().data("card") : null);
        this.paint();
      });
    });
    cy.on("dragfreeon", (event) =>
      this.moved(event.target.selected() ? cy.nodes(":selected").toArray() : [event.target]),
    );
    cy.on("dragpan", () => this.look(() => {}));

    // cytoscape remembers where its container is, and a notebook moves it without telling.
    stage.addEventListener("pointerenter", () => cy.resize());
    element.addEventListener("pointerdown", (event) => this.press(event), true);
    element.addEventListener("pointermove", (event) => this.hover(event));
    element.addEventListener("pointerup", (event) => this.release(event));
    element.addEventListener("pointercancel", () => this.drag(null));
    element.addEventListener("wheel", (event) => this.wheel(event), { capture: true, passive: false });
    stage.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && this.key(event)) event.preventDefault();
    });
  }

  private pointOf({ clientX, clientY }: MouseEvent): Position {
    const [{ left, top }, pan, zoom] = [this.stage.getBoundingClientRect(), this.cy.pan(), this.cy.zoom()];
    return { x: (clientX - left - pan.x) / zoom, y: (clientY - top - pan.y) / zoom };
  }

  private cardAt({ x, y }: Position): NodeSingular | undefined {
    const near = (node: NodeSingular) =>
      Math.abs(node.position("x") - x) <= WIDTH / 2 + 12 && Math.abs(node.position("y") - y) <= HEIGHT / 2;
    return this.cy.nodes().toArray().findLast(near);
  }

  private portAt(point: Position): NodeSingular | undefined {
    const node = this.cardAt(point);
    const distance = node && Math.hypot(node.position("x") + WIDTH / 2 - point.x, node.position("y") - point.y);
    return distance !== undefined && distance <= Math.min(26, 12 / Math.min(this.cy.zoom(), 1)) ? node : undefined;
  }

  private press(event: PointerEvent): void {
    if (event.button !== 0 || !this.stage.contains(event.target as Node)) return;
    this.cy.resize();
    const to = this.pointOf(event);
    const from = this.portAt(to);
    if (!from) return;
    event.preventDefault(); // so that cytoscape gets no mousedown, and drags nothing
    event.stopPropagation();
    this.element.setPointerCapture(event.pointerId);
    this.focus();
    this.drag({ from, to });
  }

  private hover(event: PointerEvent): void {
    const point = this.pointOf(event);
    const [before, node] = [this.hovered, this.cardAt(point)];
    const card = this.store.cards.get(node?.data("card"));
    const lines = card && [card.label || card.id, card.summary, ...card.problems.map((problem) => problem.message)];
    const onPort = Boolean(this.link || this.portAt(point));
    this.hovered = node;
    this.stage.style.cursor = onPort ? "crosshair" : node ? "pointer" : "";
    this.stage.title = onPort ? "Drag to another node to connect" : (lines?.filter(Boolean).join("\n") ?? "");
    if (this.link) this.drag({ ...this.link, to: point });
    else if (before?.id() !== node?.id()) this.paint();
  }

  private release(event: PointerEvent): void {
    const [source, target] = [this.link?.from.data("card"), this.cardAt(this.pointOf(event))?.data("card")];
    if (source === undefined) return;
    this.drag(null);
    if (source === target) this.show(source);
    else if (target !== undefined) this.store.command("connect", { source, target });
  }

  private drag(link: Canvas["link"]): void {
    this.link = link;
    this.paint();
  }

  private wheel(event: WheelEvent): void {
    event.stopPropagation(); // cytoscape would zoom, and the notebook could not scroll
    const { left, top } = this.stage.getBoundingClientRect();
    const factor = Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 250);
    if (event.ctrlKey || event.metaKey) {
      this.look(() => this.camera.zoomBy(factor, { x: event.clientX - left, y: event.clientY - top }));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.look(() => this.cy.panBy({ x: -(event.deltaX || event.deltaY), y: 0 }));
    } else return;
    event.preventDefault();
  }

  private key({ key, shiftKey }: KeyboardEvent): boolean {
    const [arrow, nodes] = [ARROWS[key], this.cy.nodes(":selected")];
    if (key === "Delete" || key === "Backspace") this.removeSelection();
    else if (key === "Escape" && this.link) this.drag(null);
    else if (key === "Escape") this.cy.$(":selected").unselect();
    else if (key === "+" || key === "=") this.look(() => this.camera.zoomBy(ZOOM_STEP));
    else if (key === "-") this.look(() => this.camera.zoomBy(1 / ZOOM_STEP));
    else if (key === "f") this.look(() => this.camera.fit());
    else if (arrow && nodes.nonempty()) {
      nodes.shift({ x: arrow[0] * (shiftKey ? 50 : 10), y: arrow[1] * (shiftKey ? 50 : 10) });
      this.moved(nodes.toArray());
    } else if (arrow) this.look(() => this.cy.panBy({ x: -60 * arrow[0], y: -60 * arrow[1] }));
    else return false;
    return true;
  }

  private moved(nodes: NodeSingular[]): void {
    const corner = (node: NodeSingular) => [node.position("x") - WIDTH / 2, node.position("y") - HEIGHT / 2];
    this.store.command("move", {
      positions: Object.fromEntries(nodes.map((node) => [node.data("card"), corner(node)])),
    });
  }

  private removeSelection(): void {
    const nodes = this.cy.nodes(":selected").map((node) => node.data("card"));
    const edges = this.cy.edges(":selected").map((edge) => [edge.source().data("card"), edge.target().data("card")]);
    if (nodes.length || edges.length) this.store.command("remove", { nodes, edges });
    this.focus();
  }

  /** Move the view, and tell the kernel where it comes to rest. */
  private look(move: () => void): void {
    move();
    const viewport = { ...this.cy.pan(), zoom: this.cy.zoom() };
    clearTimeout(this.lookTimer);
    this.lookTimer = setTimeout(() => this.store.kernel.request("look", viewport), 200);
  }

  private restyle(): void {
    const theme = readTheme(this.element);
    if (!this.element.isConnected || JSON.stringify(theme) === JSON.stringify(this.theme)) return;
    this.theme = theme;
    this.cy.style(stylesheet(theme));
    this.paint();
  }

  private paint(): void {
    const { cy, overlay, store, theme, link } = this;
    const [pen, ratio, zoom, pan, view] = [
      overlay.getContext("2d"),
      devicePixelRatio,
      cy.zoom(),
      cy.pan(),
      cy.extent(),
    ];
    if (!pen) return;
    overlay.width = cy.width() * ratio;
    overlay.height = cy.height() * ratio;
    pen.setTransform(zoom * ratio, 0, 0, zoom * ratio, pan.x * ratio, pan.y * ratio);
    for (const node of cy.nodes()) {
      const [centre, card] = [node.position(), store.cards.get(node.data("card"))];
      const outside = Math.max(view.x1 - centre.x, centre.x - view.x2, view.y1 - centre.y, centre.y - view.y2);
      if (!card || outside > WIDTH) continue;
      const [hovered, isResult] = [node.id() === this.hovered?.id(), card.id === store.status.result];
      paintCard(pen, centre, card, store.typeOf(card), { theme, zoom, hovered, isResult, selected: node.selected() });
    }
    if (link) paintLink(pen, { x: link.from.position("x") + WIDTH / 2, y: link.from.position("y") }, link.to, theme);

    const percent = `${Math.round(zoom * 100)}%`;
    if (this.percent.textContent !== percent) this.percent.textContent = percent;
    const edges = cy.edges(":selected");
    const middle = edges.length === 1 && cy.nodes(":selected").empty() ? edges.first().renderedMidpoint() : null;
    this.cutter.hidden = !middle;
    if (middle) Object.assign(this.cutter.style, { left: `${middle.x}px`, top: `${middle.y}px` });
  }
}
