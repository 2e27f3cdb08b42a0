import type { Core } from "cytoscape";
import { clamp } from "../dom";
import type { Viewport } from "../types";
import { CAPTION_ROOM } from "./captions";
import { type Box, centre, overlap, type Point } from "./geometry";
import { DETAIL_ZOOM, NAME_ZOOM } from "./look";
import type { Scene } from "./scene";

const MARGIN = 20;
const REST_MS = 200;

/** Which part of the flow is in view. */
export class Camera {
  private timer = 0;

  constructor(
    private readonly cy: Core,
    private readonly scene: () => Scene,
    /** Called when the user has moved the view, and it has come to rest. */
    private readonly rested: (viewport: Viewport) => void,
  ) {}

  get zoom(): number {
    return this.cy.zoom();
  }

  get view(): Box {
    const { x1, y1, w, h } = this.cy.extent();
    return { x: x1, y: y1, w, h };
  }

  /** The point of the flow that is under the pointer. */
  pointOf({ clientX, clientY }: { clientX: number; clientY: number }): Point {
    const [{ left, top }, { x, y }] = [this.frame(), this.view];
    return { x: x + (clientX - left) / this.zoom, y: y + (clientY - top) / this.zoom };
  }

  /** Where a box of the flow is in the window. */
  onScreen({ x, y, w, h }: Box): Box {
    const [{ left, top }, { view, zoom }] = [this.frame(), this];
    return { x: left + (x - view.x) * zoom, y: top + (y - view.y) * zoom, w: w * zoom, h: h * zoom };
  }

  holds({ clientX, clientY }: MouseEvent): boolean {
    const { left, right, top, bottom } = this.frame();
    return clientX >= left && clientX <= right && clientY >= top && clientY <= bottom;
  }

  showsAll(box: Box): boolean {
    const { x, y } = this.shift(box, 0);
    return Math.hypot(x, y) < 1 && box.w <= this.view.w && box.h <= this.view.h;
  }

  /** The saved view if it is of the flow at this size; else all of the flow, or its start if all is too small to read. */
  open(saved: Viewport | null): void {
    const [{ cy }, { bounds, items }] = [this, this.scene()];
    const [x, y, zoom] = [saved?.x, saved?.y, saved?.zoom].map(Number) as [number, number, number];
    if (Number.isFinite(x + y) && zoom >= cy.minZoom() && zoom <= cy.maxZoom()) {
      cy.viewport({ zoom, pan: { x, y } });
      const { view } = this;
      const isDefault = x === 0 && y === 0 && zoom === 1;
      const isWithin = view.x + view.w / 4 > bounds.x && view.x + view.w * 0.75 < bounds.x + bounds.w;
      const seen = [...items.values()].some((item) => overlap(item.box, view));
      if (this.showsAll(bounds) || (seen && isWithin && !isDefault)) return;
    }
    this.frameAll();
    if (this.zoom >= NAME_ZOOM) return;
    const [first] = [...items.values()].sort((one, other) => one.box.x - other.box.x || one.box.y - other.box.y);
    const fits = bounds.h * DETAIL_ZOOM < cy.height();
    const top = fits
      ? (cy.height() - bounds.h * DETAIL_ZOOM) / 2 - bounds.y * DETAIL_ZOOM
      : MARGIN - (first?.box.y ?? 0) * DETAIL_ZOOM;
    cy.viewport({ zoom: DETAIL_ZOOM, pan: { x: MARGIN - bounds.x * DETAIL_ZOOM, y: top } });
  }

  fit(): void {
    this.frameAll();
    this.moved();
  }

  zoomBy(factor: number, about?: MouseEvent): void {
    const [{ cy }, { left, top }] = [this, this.frame()];
    const renderedPosition = about
      ? { x: about.clientX - left, y: about.clientY - top }
      : { x: cy.width() / 2, y: cy.height() / 2 };
    cy.zoom({ level: clamp(this.zoom * factor, cy.minZoom(), cy.maxZoom()), renderedPosition });
    this.moved();
  }

  panBy(x: number, y: number): void {
    this.cy.panBy({ x, y });
    this.moved();
  }

  centreOn({ x, y }: Point, zoom = this.zoom): void {
    this.cy.viewport({ zoom, pan: { x: this.cy.width() / 2 - x * zoom, y: this.cy.height() / 2 - y * zoom } });
    this.moved();
  }

  /** Bring a box into view, and above what covers a corner of the view if there is room. */
  reveal(box: Box, cover = new DOMRect()): void {
    if (!this.showsAll(box)) this.cy.panBy(this.shift(box, MARGIN));
    const shown = this.onScreen(box);
    const [rise, room] = [shown.y + shown.h + MARGIN / 2 - cover.top, shown.y - this.frame().top];
    if (cover.width && shown.x + shown.w > cover.left && rise > MARGIN / 2 && rise < room)
      this.cy.panBy({ x: 0, y: -rise });
  }

  private frameAll(): void {
    const [{ cy }, { bounds, items }] = [this, this.scene()];
    const fitting = (right: number, tall: number) =>
      Math.min(1, (cy.width() - MARGIN - right) / bounds.w, (cy.height() - 2 * tall) / bounds.h);
    const captioned = fitting(MARGIN, MARGIN) < NAME_ZOOM && items.size < 120;
    const wanted = captioned ? fitting(CAPTION_ROOM, Math.min(CAPTION_ROOM, cy.height() / 4)) : fitting(MARGIN, MARGIN);
    const [zoom, { x, y }] = [Math.max(wanted, cy.minZoom()), centre(bounds)];
    const middle = (cy.width() - (captioned ? CAPTION_ROOM - MARGIN : 0)) / 2;
    const pan = items.size ? { x: middle - x * zoom, y: cy.height() / 2 - y * zoom } : { x: MARGIN, y: MARGIN };
    cy.viewport({ zoom, pan });
  }

  /** How far the view must pan to show a box, or at least its top left corner. */
  private shift(box: Box, margin: number): Point {
    const { view, zoom } = this;
    const along = (start: number, size: number, room: number) =>
      Math.max(margin - start * zoom, Math.min(0, (room - start - size) * zoom - margin));
    return { x: along(box.x - view.x, box.w, view.w), y: along(box.y - view.y, box.h, view.h) };
  }

  private frame(): DOMRect {
    return (this.cy.container() as HTMLElement).getBoundingClientRect();
  }

  private moved(): void {
    const viewport = { ...this.cy.pan(), zoom: this.zoom };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rested(viewport), REST_MS);
  }
}
