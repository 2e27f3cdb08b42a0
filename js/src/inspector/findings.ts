// What counting has found of a step: what a join does to its rows, and how many fail a check.

import type { App } from "../app";
import { button, count, h, redraw } from "../dom";
import { problemLine } from "../forms/form";
import type { Card } from "../types";

export function findings(element: HTMLElement, { store, results }: App, card: Card): void {
  const { join, failing } = store.sizeOf(card) ?? {};
  const { sound, disabled } = store.factsOf(card);
  const counts = store.typeOf(card).counts;
  const offers =
    Boolean(counts && sound && !disabled && store.status.connection) && !join && typeof failing !== "number";
  const busy = store.status.counting !== null || store.status.checking;
  redraw(element, [join, failing, offers, offers && busy], () => [
    ...(join?.findings ?? []).map(({ message, grave }) =>
      grave ? problemLine({ severity: "warning", message }) : h("small", {}, message),
    ),
    failing === 0 && h("small", {}, "Every row passes."),
    Boolean(failing) && problemLine({ severity: "warning", message: `${count(failing ?? 0, "row")} failed.` }),
    Boolean(failing) &&
      h(
        "div",
        {},
        button("Show the failing rows", () => results.show(card.id, true)),
      ),
    offers &&
      (busy
        ? h("small", {}, "Counting…")
        : h(
            "div",
            {},
            button(`Count the ${counts}`, () => store.command("count", { node: card.id })),
          )),
  ]);
}
