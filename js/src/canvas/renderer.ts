// A renderer for cytoscape that draws nothing, and emits "stale". It inherits hit tests, selection and dragging.
// cytoscape's own measures every element at every frame, and asks for frames even when nothing has changed.

import cytoscape, { type Core } from "cytoscape";
import { h } from "../dom";
import { type Box, spanning } from "./geometry";

/** What we use of cytoscape's base renderer, which has no published types. */
interface Base {
  container: HTMLElement;
  data: object;
  renderLoopStarted: boolean;
  selection: [number, number, number, number, number];
  hoverData: { selecting?: boolean };
  touchData: { selecting?: boolean };
  redraw(): void;
  flushRenderedStyleQueue(): void;
}

export const RENDERER = { renderer: { name: "cteflow" } };

function Renderer(this: Base, { cy }: { cy: Core }): void {
  Object.assign(this, { data: {}, renderLoopStarted: true, redraw: () => cy.emit("stale") });
  this.container.append(h("div", { class: "cf-surface" })); // a press counts only on a child of the container
}
Object.assign(Renderer.prototype, { redrawHint() {}, matchCanvasSize() {} });
cytoscape("renderer", RENDERER.renderer.name, Renderer);

function baseOf(cy: Core): Base {
  return (cy as unknown as { renderer(): Base }).renderer();
}

/** Make cytoscape ready for a press: a notebook moves its container without telling, and its edges may have changed. */
export function readyForPress(cy: Core): void {
  cy.resize();
  baseOf(cy).flushRenderedStyleQueue();
}

/** The box that is being drawn to select things. */
export function selectionBox(cy: Core): Box | undefined {
  const { selection, hoverData, touchData } = baseOf(cy);
  const [x1, y1, x2, y2, on] = selection;
  return on && (hoverData.selecting || touchData.selecting) ? spanning({ x: x1, y: y1 }, { x: x2, y: y2 }) : undefined;
}
