// A container's part in a run: the switch, its status, its conditions and its loop.

import type { App } from "../app";
import { button, h, redraw } from "../dom";
import { type Part, records } from "../forms/records";
import type { Loop } from "../runs/types";
import { lineOfGroup } from "../runs/words";
import type { Container, Row } from "../types";
import { checkbox, conditions, labelled, orderings } from "./sequence";

const EXCLUDE: Part = { name: "exclude", label: "Except", hint: "Optional: one a line", lines: true };
const STEP: Part = { name: "step", label: "Step", hint: "1" };
const range = (start: string, end: string): Part[] => [
  { name: "start", label: "From", hint: start },
  { name: "end", label: "To", hint: end },
];
const KINDS: Record<string, Part[]> = {
  list: [{ name: "values", label: "Values", hint: "One a line", lines: true }, EXCLUDE],
  integers: [...range("1", "12"), STEP, EXCLUDE],
  letters: [...range("A", "Z"), STEP, EXCLUDE],
  column: [
    { name: "schema", label: "Schema", hint: "Optional" },
    { name: "table", label: "Table" },
    { name: "column", label: "Column" },
    { name: "where", label: "Where", hint: "Optional SQL" },
    EXCLUDE,
  ],
};

function describe({ name, kind, values = "", start, end, step, exclude, table, column, where }: Row): string {
  const listed = (lines: string) => lines.split("\n").join(", ");
  if (kind === "list") return `{${name}} in ${listed(values)}`;
  if (kind === "column") return `{${name}} in ${table}.${column}${where ? ` where ${where}` : ""}`;
  return `{${name}} from ${start} to ${end}${step ? ` by ${step}` : ""}${exclude ? `, except ${listed(exclude)}` : ""}`;
}

/** A loop has one table, which each of its column variables shows and can change. */
function tableOf(from: Row | Loop | null | undefined): Row {
  return { schema: from?.schema ?? "", table: from?.table ?? "", where: from?.where ?? "" };
}

export function execution(app: App, id: string): { element: HTMLElement; update(container: Container): void } {
  const { store, actions: a } = app;
  const loopNow = () => store.containers.get(id)?.loop;
  const set = (changes: object) => store.command("set_execution", { id, changes });
  const [switcher, showSealed] = checkbox(store, "Execution: run it as one unit", (on) => set({ execution: on }));
  const [combining, showCombine] = checkbox(store, "Combine the rows of all passes", (on) =>
    set({ loop: { ...loopNow(), combine: on } }),
  );
  const checks = conditions(store, (rows) => store.edit("set_execution", { id, changes: { conditions: rows } }));
  const variables = records({
    noun: "loop variable",
    blank: () => ({ kind: "list", ...tableOf(loopNow()) }),
    partsOf: ({ kind = "" }) => [
      { name: "name", label: "Variable", hint: "Read as {name}" },
      { name: "kind", label: "Over", options: Object.keys(KINDS) },
      ...(KINDS[kind] ?? []),
    ],
    describe,
    save(rows, edited) {
      const table = tableOf([edited, ...rows].find((row) => row?.kind === "column"));
      const loop = rows.length ? { combine: loopNow()?.combine ?? false, ...table, variables: rows } : null;
      return store.edit("set_execution", { id, changes: { loop } });
    },
  });
  const [state, order] = [h("div", { class: "cf-problems" }), orderings(app, `c:${id}`)];
  const offers = [a.runGroup, a.runGroupOnward, a.showFailure, a.retryGroup].map(
    (action) => [action, button(action.name, action.run)] as const,
  );
  const controls = h(
    "div",
    { class: "cf-stack" },
    state,
    h("div", { class: "cf-buttons" }, ...offers.map(([, one]) => one)),
  );
  const settings = h(
    "fieldset",
    { class: "cf-form", disabled: !store.editable },
    labelled("Run only if", checks.element),
    labelled("Loop", variables.element, combining),
    order.element,
  );
  return {
    element: h("div", { class: "cf-form" }, switcher, controls, settings),
    update(container) {
      const { loop } = container;
      showSealed(container.execution);
      controls.hidden = settings.hidden = !container.execution;
      if (!container.execution) return;
      const line = lineOfGroup(store, container, store.membersOf(id));
      redraw(state, line, () => [line && h("p", { class: `cf-problem cf-${line.tone}`, role: "status" }, line.words)]);
      for (const [action, offer] of offers) {
        offer.disabled = !action.can();
        offer.hidden = (action === a.showFailure || action === a.retryGroup) && offer.disabled;
      }
      checks.update(container.conditions);
      variables.update(loop?.variables.map((row) => ({ ...row, ...tableOf(loop) })) ?? []);
      combining.hidden = !loop;
      showCombine(Boolean(loop?.combine));
      order.update();
    },
  };
}
