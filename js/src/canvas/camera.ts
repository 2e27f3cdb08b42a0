import type { Core, NodeSingular, Position } from "cytoscape";
import type { Viewport } from "../types";
import { DETAIL_ZOOM } from "./cards";
import { HEIGHT, WIDTH } from "./geometry";

const MARGIN = 20;
const READABLE_ZOOM = 0.4;

/** Which part of the flow is in view. */
export class Camera {
  constructor(private readonly cy: Core) {}

  /** The saved view if it is of the flow at this size; else all of the flow, or its start if all is too small to read. */
  open(saved: Viewport | null): void {
    const { cy } = this;
    const [x, y, zoom] = [saved?.x, saved?.y, saved?.zoom].map(Number) as [number, number, number];
    const isDefault = x === 0 && y === 0 && zoom === 1;
    if (Number.isFinite(x + y) && zoom > 0) {
      cy.viewport({ zoom, pan: { x, y } });
      const seen = cy.nodes().filter((node) => this.shift(node).every((distance) => distance === 0)).length;
      const [view, flow] = [cy.extent(), cy.nodes().boundingBox()];
      const onFlow = seen > 0 && !isDefault && view.x1 + view.w / 4 > flow.x1 && view.x2 - view.w / 4 < flow.x2;
      if (onFlow || seen === cy.nodes().length) return;
    }
    this.fit();
    if (cy.zoom() >= READABLE_ZOOM || cy.nodes().empty()) return;
    const { x1, y1, h } = cy.nodes().boundingBox();
    const top = Math.max(MARGIN, (cy.height() - h * DETAIL_ZOOM) / 2);
    cy.viewport({ zoom: DETAIL_ZOOM, pan: { x: MARGIN - x1 * DETAIL_ZOOM, y: top - y1 * DETAIL_ZOOM } });
  }

  fit(): void {
    const { cy } = this;
    if (cy.nodes().empty()) {
      cy.viewport({ zoom: 1, pan: { x: MARGIN, y: MARGIN } });
      return;
    }
    const { w, h } = cy.nodes().boundingBox();
    const zoom = Math.min(1, (cy.width() - 2 * MARGIN) / w, (cy.height() - 2 * MARGIN) / h);
    cy.zoom(Math.max(zoom, cy.minZoom()));
    cy.center(cy.nodes());
  }

  zoomBy(factor: number, about: Position = { x: this.cy.width() / 2, y: this.cy.height() / 2 }): void {
    const level = Math.min(Math.max(this.cy.zoom() * factor, this.cy.minZoom()), this.cy.maxZoom());
    this.cy.zoom({ level, renderedPosition: about });
  }

  reveal(node: NodeSingular): void {
    const [x, y] = this.shift(node);
    if (x || y) this.cy.panBy({ x: x + Math.sign(x) * MARGIN, y: y + Math.sign(y) * MARGIN });
  }

  /** How far the view must pan to show the whole card. */
  private shift(node: NodeSingular): [number, number] {
    const { x, y } = node.renderedPosition();
    const along = (at: number, size: number, room: number) => {
      const half = (size / 2) * this.cy.zoom();
      return Math.max(0, half - at) || Math.min(0, room - at - half);
    };
    return [along(x, WIDTH, this.cy.width()), along(y, HEIGHT, this.cy.height())];
  }
}
