// The settings that a step and an execution container have in common: conditions, and what they wait for.

import type { App } from "../app";
import { button, h, iconButton, redraw } from "../dom";
import { type Part, records } from "../forms/records";
import { ICONS } from "../icons";
import { conditionInWords } from "../runs/words";
import type { Key } from "../selection";
import type { Store } from "../store";
import type { Row } from "../types";

const TIME_HINTS: Record<string, string> = { weekday: "mon, tue" };

export function labelled(label: string, ...content: (HTMLElement | false)[]): HTMLElement {
  return h("div", { class: "cf-field" }, h("span", { class: "cf-label" }, label), ...content);
}

/** A box, and what shows the flow's value in it. Until the kernel has answered a click, the click is what shows. */
export function checkbox(
  store: Store,
  label: string,
  save: (on: boolean) => Promise<unknown>,
): [HTMLElement, (on: boolean) => void] {
  const box = h("input", { type: "checkbox", disabled: !store.editable });
  let unanswered = 0;
  box.onchange = async () => {
    unanswered += 1;
    await save(box.checked);
    unanswered -= 1;
    store.changed();
  };
  const show = (on: boolean) => {
    if (!unanswered) box.checked = on;
  };
  return [h("label", { class: "cf-line" }, box, label), show];
}

export function conditions(store: Store, save: (rows: Row[]) => Promise<unknown>): ReturnType<typeof records> {
  const partsOf = ({ on = "", test = "" }: Row): Part[] => {
    const [tests, name] = [
      { name: "test", label: "Test", options: store.tests[on] ?? [] },
      { name: "name", label: "Name" },
    ];
    const parts: Record<string, Part[]> = {
      variable: [name, tests, { name: "value", label: "Value" }],
      table: [{ name: "schema", label: "Schema", hint: "Optional" }, name, tests],
      file: [{ ...name, label: "Path" }, tests],
      time: [tests, { name: "value", label: "Value", hint: TIME_HINTS[test] ?? "06:30, or 2027-01-31" }],
    };
    return [{ name: "on", label: "Check", options: Object.keys(store.tests) }, ...(parts[on] ?? [])];
  };
  return records({ noun: "condition", blank: () => ({ on: "variable" }), partsOf, describe: conditionInWords, save });
}

/** The ordering edges of a step or a container, which can be changed here without the mouse. */
export function orderings({ store, actions }: App, key: Key): { element: HTMLElement; update(): void } {
  const list = h("div", { class: "cf-stack" });
  const line = ({ id, words }: { id: string; words: string }) =>
    h(
      "div",
      { class: "cf-line" },
      h("span", { class: "cf-grow", title: words }, words),
      iconButton(`Remove: ${words}`, ICONS.close, () => store.command("disconnect", store.cutting([], [id]))),
    );
  return {
    element: labelled("Order", list, h("div", {}, button("Run after…", actions.runAfter.run, ICONS.plus))),
    update() {
      const own = [...store.orderings.values()].flatMap(({ id, first, later }) => {
        if (later === key) return [{ id, words: `After ${store.describe(first).name}` }];
        return first === key ? [{ id, words: `Before ${store.describe(later).name}` }] : [];
      });
      redraw(list, own, () => own.map(line));
    },
  };
}
