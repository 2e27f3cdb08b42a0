// cytoscape's elements: unseen boxes that carry the cards, and the edges between them.

import type { Core, EdgeSingular, StylesheetJson } from "cytoscape";
import type { Store } from "../store";
import { curve, HEIGHT, portOffset, WIDTH } from "./geometry";
import type { Theme } from "./theme";

export function stylesheet(theme: Theme): StylesheetJson {
  const coloured = (colour: string) => ({ "line-color": colour, "target-arrow-color": colour });
  const sheet = [
    { selector: "core", style: { "active-bg-opacity": 0, "selection-box-color": theme.accent } },
    { selector: "core", style: { "selection-box-opacity": 0.15 } },
    {
      selector: "node",
      style: { shape: "rectangle", width: WIDTH, height: HEIGHT, "background-opacity": 0, "overlay-opacity": 0 },
    },
    {
      selector: "edge",
      style: {
        ...coloured(theme.edge),
        width: 2,
        "target-arrow-shape": "triangle",
        "arrow-scale": 0.9,
        "overlay-opacity": 0,
      },
    },
    {
      selector: "edge[weights]",
      style: {
        "curve-style": "unbundled-bezier",
        "edge-distances": "endpoints",
        "source-endpoint": `${WIDTH / 2}px 0px`,
        "target-endpoint": "data(port)",
        "control-point-weights": "data(weights)",
        "control-point-distances": "data(distances)",
      },
    },
    { selector: "edge.cycle", style: { ...coloured(theme.error), "line-style": "dashed", width: 2.5 } },
    { selector: "edge:selected", style: { ...coloured(theme.accent), width: 3 } },
  ];
  return sheet as StylesheetJson;
}

/** Node ids are users' text, so they get a prefix that no edge's id has, and never stand in a selector. */
export function elementId(card: string): string {
  return `n${card}`;
}

export function bend(edge: EdgeSingular): void {
  const [from, to] = [edge.source().position(), edge.target().position()];
  const end = { x: to.x - WIDTH / 2 - 4, y: to.y + edge.data("offset") };
  edge.data({
    port: `${-WIDTH / 2 - 4}px ${edge.data("offset")}px`,
    ...curve({ x: from.x + WIDTH / 2, y: from.y }, end),
  });
}

export function mirror(cy: Core, store: Store): void {
  const wanted = new Set<string>();
  cy.batch(() => {
    for (const card of store.cards.values()) {
      const id = elementId(card.id);
      const node = cy.$id(id).nonempty() ? cy.$id(id) : cy.add({ data: { id, card: card.id } });
      wanted.add(id);
      // Only a new position from the kernel moves a card: one that was just dropped stays while the kernel hears of it.
      if (node.data("at") !== `${card.x},${card.y}` && !node.grabbed()) {
        node.data("at", `${card.x},${card.y}`).position({ x: card.x + WIDTH / 2, y: card.y + HEIGHT / 2 });
      }
    }
    for (const card of store.cards.values()) {
      const ports = store.typeOf(card).inputs ?? 1;
      store.inputsOf(card).forEach((input, at) => {
        const offset = portOffset(Math.min(at, ports - 1), ports);
        const id = JSON.stringify([input.id, card.id, offset]);
        const data = { id, source: elementId(input.id), target: elementId(card.id), offset };
        if (cy.$id(id).empty()) bend(cy.add({ group: "edges", data }));
        cy.$id(id).toggleClass("cycle", card.cycle !== null && card.cycle === input.cycle);
        wanted.add(id);
      });
    }
    cy.elements()
      .filter((element) => !wanted.has(element.id()))
      .remove();
  });
}
