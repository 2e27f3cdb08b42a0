// The parts of an item that do something of their own under the pointer.

import { clock } from "../dom";
import { STATES, sizeInWords } from "../facts";
import type { Store } from "../store";
import type { Card } from "../types";
import { chips } from "./cards";
import { cornerOf, stateOfContainer, toggleOf } from "./frames";
import { type Box, holds, inPort, outPort, type Point, square } from "./geometry";
import { DETAIL_ZOOM, NAME_ZOOM } from "./look";
import { type AnnotationItem, type CardItem, type ContainerItem, type Item, nameOf, type Scene } from "./scene";

export type Spot = { box: Box; tip: string } & (
  | { kind: "port"; item: CardItem; side: "in" | "out"; shows?: Card }
  | { kind: "chip"; item: CardItem; shows?: Card }
  | { kind: "toggle"; item: ContainerItem }
  | { kind: "corner"; item: AnnotationItem }
);

function ofCard(item: CardItem, store: Store, zoom: number): Spot[] {
  if (zoom < NAME_ZOOM) return [];
  const [{ box, card }, radius] = [item, Math.min(16, 10 / zoom)];
  const [inputs, ports] = [store.inputsOf(card), store.typeOf(card).inputs ?? 1];
  const about = (shown: Card) => {
    const size = store.sizeOf(shown);
    const counted = size
      ? `\n${sizeInWords(size)}, ${size.estimated ? "estimated" : "counted"} at ${clock(size.at)}`
      : "";
    return `${shown.label || shown.id}${counted}\nClick to preview`;
  };
  const port = (side: "in" | "out", at: Point, shows: Card | undefined, drag: string): Spot => {
    const tip = [shows && about(shows), store.editable && drag].filter(Boolean).join("\n");
    return { kind: "port", item, side, box: square(at, radius), shows, tip };
  };
  const spots = [port("out", outPort(box), card, "Drag to a step to connect it, or to empty canvas to add one")];
  for (let at = 0; at < ports; at++)
    spots.push(port("in", inPort(box, at, ports), inputs[at], "Drag to choose an input"));
  if (zoom < DETAIL_ZOOM) return spots;
  const foot = chips(box, inputs);
  for (const { box, input } of [...foot.inputs, { box: foot.output, input: card }]) {
    spots.push({ kind: "chip", item, box, shows: input, tip: input ? about(input) : "Show all the inputs" });
  }
  return spots;
}

export function spotAt(point: Point, scene: Scene, store: Store, zoom: number): Spot | undefined {
  const selected = store.only && scene.items.get(store.only);
  const item = scene.itemAt(point) ?? scene.itemAt(point, 16);
  const spots = item?.kind === "card" ? ofCard(item, store, zoom) : [];
  if (item?.kind === "container" && zoom >= DETAIL_ZOOM && store.editable) {
    spots.push({ kind: "toggle", item, box: toggleOf(item), tip: item.container.collapsed ? "Expand" : "Collapse" });
  }
  if (selected?.kind === "annotation" && store.editable) {
    spots.unshift({ kind: "corner", item: selected, box: cornerOf(selected, zoom), tip: "Drag to resize" });
  }
  return spots.find((spot) => holds(spot.box, point));
}

export function tipOf(item: Item, store: Store): string {
  if (item.kind === "annotation") return item.annotation.text;
  if (item.kind === "container") return `${nameOf(item)}\n${STATES[stateOfContainer(item, { store })].words}`;
  const { card } = item;
  const lines = [`${nameOf(item)} (${store.typeOf(card).title})`, card.description, card.summary];
  const problems = card.problems.map((problem) => problem.message);
  return [...lines, STATES[store.stateOf(card)].words, ...problems].filter(Boolean).join("\n");
}
