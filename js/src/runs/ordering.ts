// Edges that carry no rows, and say only what waits for what in a run.

import type { App } from "../app";
import { button, count, h } from "../dom";
import { pick } from "../overlays/picker";
import { ask } from "../overlays/question";
import type { Key } from "../selection";
import type { Store } from "../store";
import type { Proposal } from "./types";

/** Whether an ordering edge can end at it. */
export function isEnd(store: Store, key: Key | undefined): key is Key {
  return key?.[0] === "n" || (key?.[0] === "c" && Boolean(store.containers.get(key.slice(2))?.execution));
}

export async function pickEarlier(app: App, later: Key): Promise<void> {
  const { store, root } = app;
  const taken = new Set([...store.orderings.values()].flatMap((one) => (one.later === later ? [one.first] : [])));
  const choices = store
    .keys()
    .filter((key) => isEnd(store, key) && key !== later && !taken.has(key))
    .map((key) => ({ value: key, words: key.slice(2), ...store.describe(key) }));
  const first = await pick(root, "Run after", choices, app.placeOf(later));
  if (first) await store.command("run_after", { first, later });
}

export async function syncDependencies({ store, root, toast }: App): Promise<void> {
  const proposals = await store.command<Proposal[]>("proposals");
  if (!proposals) return;
  if (!proposals.length) return toast.say("Each step that reads a table runs after the step that writes it.");
  const boxes = proposals.map(() => h("input", { type: "checkbox", checked: true }));
  const line = ({ first, later, table }: Proposal, at: number) => {
    const words = `${store.describe(later).name} after ${store.describe(first).name}`;
    return h("label", { class: "cf-line" }, boxes[at], h("span", {}, words, h("br", {}), h("small", {}, table)));
  };
  const accepted = await ask<Proposal[]>(root, "Sync dependencies", (answer) => ({
    content: [h("small", {}, "These steps read a table that another writes. Run:"), ...proposals.map(line)],
    buttons: [button("Add the edges", () => answer(proposals.filter((_, at) => boxes[at]?.checked)))],
  }));
  if (accepted?.length && (await store.command("sync", { accepted })) !== undefined)
    toast.say(`Added ${count(accepted.length, "ordering edge")}`, true);
}

/** What enters an execution container, or leaves it: rows, by the name of their step, and ordering edges. */
export function crossing(store: Store, container: string, side: "in" | "out"): string[] {
  const inside = (key: Key) => key === `c:${container}` || store.cards.get(key.slice(2))?.container === container;
  const crosses = (first: Key, later: Key) => inside(first) !== inside(later) && inside(later) === (side === "in");
  const [name, found] = [(key: Key) => store.describe(key).name, new Set<string>()];
  for (const { id, sources } of store.cards.values()) {
    for (const source of sources) if (crosses(`n:${source}`, `n:${id}`)) found.add(`Rows of ${name(`n:${source}`)}`);
  }
  for (const { first, later } of store.orderings.values()) {
    if (crosses(first, later)) found.add(side === "in" ? `After ${name(first)}` : `Before ${name(later)}`);
  }
  return [...found];
}
