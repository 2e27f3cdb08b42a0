// The parts of an item that do something of their own under the pointer.

import { clock } from "../dom";
import { STATES, sizeInWords } from "../facts";
import { crossing } from "../runs/ordering";
import { handlingInWords, lineOfGroup, lineOfStep } from "../runs/words";
import type { Store } from "../store";
import type { Card } from "../types";
import { chips } from "./cards";
import { cornerOf, stateOfContainer, toggleOf } from "./frames";
import { type Box, holds, inPort, orderPort, outPort, type Point, square } from "./geometry";
import { DETAIL_ZOOM, NAME_ZOOM } from "./look";
import { statusOf } from "./runs";
import { type AnnotationItem, type CardItem, type ContainerItem, type Item, nameOf, type Scene } from "./scene";

export type Spot = { box: Box; tip: string } & (
  | { kind: "port"; item: CardItem; side: "in" | "out"; shows?: Card }
  | { kind: "chip"; item: CardItem; shows?: Card }
  | { kind: "order"; item: CardItem | ContainerItem; side: "in" | "out" }
  | { kind: "failure"; item: ContainerItem; node: string }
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
  if (store.editable) {
    const tip = "Drag to a step that must wait for this one, without reading its rows";
    spots.push({ kind: "order", item, side: "out", box: square(orderPort(item, "out"), 7), tip });
  }
  if (zoom < DETAIL_ZOOM) return spots;
  const foot = chips(box, inputs);
  for (const { box, input } of [...foot.inputs, { box: foot.output, input: card }]) {
    spots.push({ kind: "chip", item, box, shows: input, tip: input ? about(input) : "Show all the inputs" });
  }
  return spots;
}

function ofExecution(item: ContainerItem, store: Store, zoom: number): Spot[] {
  if (zoom < NAME_ZOOM || !item.container.execution) return [];
  const spots = (["in", "out"] as const).map((side): Spot => {
    const [title, drag] =
      side === "in" ? ["Entry port", "must end first"] : ["Exit port", "must wait for the whole group"];
    return {
      kind: "order",
      item,
      side,
      box: square(orderPort(item, side), 9),
      get tip() {
        const lines = crossing(store, item.container.id, side);
        return [
          title,
          ...(lines.length ? lines : ["Nothing crosses it"]),
          store.editable && `Drag to a step that ${drag}`,
        ]
          .filter(Boolean)
          .join("\n");
      },
    };
  });
  const [node] = store.progress.groups.get(item.container.id)?.failed ?? [];
  if (node !== undefined && zoom >= DETAIL_ZOOM)
    spots.push({ kind: "failure", item, node, box: statusOf(item), tip: "Click to go to the failure" });
  return spots;
}

export function spotAt(point: Point, scene: Scene, store: Store, zoom: number): Spot | undefined {
  const selected = store.only && scene.items.get(store.only);
  const item = scene.itemAt(point) ?? scene.itemAt(point, 16);
  const spots =
    item?.kind === "card"
      ? ofCard(item, store, zoom)
      : item?.kind === "container"
        ? ofExecution(item, store, zoom)
        : [];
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
  if (item.kind === "container") {
    const line = lineOfGroup(store, item.container, item.members);
    return `${nameOf(item)}\n${line?.words ?? STATES[stateOfContainer(item, { store })].words}`;
  }
  const { card } = item;
  const lines = [`${nameOf(item)} (${store.typeOf(card).title})`, card.description, card.summary];
  const problems = card.problems.map((problem) => problem.message);
  const run = [lineOfStep(store, card)?.words, store.progress.of(card.id)?.message, handlingInWords(card)];
  return [...new Set([...lines, STATES[store.stateOf(card)].words, ...run, ...problems])].filter(Boolean).join("\n");
}
