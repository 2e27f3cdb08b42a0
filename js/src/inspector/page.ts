import type { App } from "../app";
import type { Context } from "../forms/control";
import type { Form } from "../forms/form";
import type { Field, Shape } from "../types";

export type Section = "settings" | "details" | "inputs" | "outputs";

/** What the inspector shows of one selection. */
export interface Page {
  heading: (HTMLElement | false)[];
  parts: HTMLElement[];
  forms: Form[];
  update(): void;
  turnTo?(section: Section): void;
}

export function field(name: string, label: string, control = "text", hint = ""): Field {
  return { name, label, control, hint, required: false };
}

/** `node` is its id, or any other text that tells a thing apart. `shapes` are the node's, and then its inputs'. */
export function contextOf({ store, root }: App, node = "", shapes: () => Shape[] = () => []): Context {
  const inputs = () => shapes().slice(1);
  const schemas = () => store.catalog?.schemas ?? [];
  const drafts = store.drafts.get(node) ?? { draft: {}, waiting: new Map() };
  store.drafts.set(node, drafts);
  return {
    root,
    ...drafts,
    inputs,
    schemas,
    locked: !store.editable,
    zones: store.zones,
    columns(side) {
      if (typeof side === "number") return inputs()[side]?.columns ?? [];
      const all = shapes()[0]?.tableColumns ?? inputs().flatMap((input) => input.columns ?? []);
      return all.filter((column, at) => all.findIndex(({ name }) => name === column.name) === at);
    },
    tables({ of }) {
      const schema = String((of ? store.catalog?.roles[of] : store.cards.get(node)?.values.schema) ?? "");
      const named = (same: (name: string) => boolean) => schemas().find(({ name }) => same(name));
      const found = named((name) => name === schema) ?? named((name) => name.toLowerCase() === schema.toLowerCase());
      return (schema ? found?.tables : store.catalog?.visible) ?? [];
    },
    keys: () => store.kernel.request<[string, string][]>("keys", { node }).catch(() => []),
    async values({ of }) {
      await store.ask("ping");
      return store.command<string[]>("values", { node, column: store.cards.get(node)?.values[of ?? ""] });
    },
    build: ({ name }, answers) => store.ask<string>("build", { node, field: name, answers }),
    refuse: (message) => store.refuse(message),
  };
}
