// A step's switches, its container, and the configurations that it has had.

import type { App } from "../app";
import { button, clock, h, redraw } from "../dom";
import { STATES } from "../facts";
import { ICONS } from "../icons";
import type { Card, Value, Version } from "../types";
import { checkbox } from "./sequence";

function inWords(value: Value | undefined): string {
  if (typeof value === "string") return value;
  return (value ?? [])
    .map((item) => (typeof item === "string" ? item : Object.values(item).filter(Boolean).join(" ")))
    .join(", ");
}

export function details({ store, toast }: App, node: string): { element: HTMLElement; update(card: Card): void } {
  const [switcher, showEnabled] = checkbox(store, "Enabled", (on) =>
    store.command("switch", { ids: { nodes: [node] }, disabled: !on }),
  );
  const [state, home] = [h("small", {}), h("select", { class: "cf-input", "aria-label": "Container" })];
  const homeField = h("label", { class: "cf-field" }, h("span", { class: "cf-label" }, "Container"), home);
  const choose = button("Make this the flow's result", () => store.command("choose_result", { node }), ICONS.flag);
  const id = Object.assign(h("input", { class: "cf-input", "aria-label": "Id", spellcheck: "false" }), { value: node });
  id.onchange = async () => {
    const [to, selected] = [id.value.trim(), store.card?.id === node];
    if ((await store.command("rename_node", { node, to })) === undefined) id.value = node;
    else if (selected && !store.selection.size) store.select([`n:${to}`]);
  };
  const versions = h("div", { class: "cf-stack" });
  const element = h(
    "fieldset",
    { class: "cf-form", disabled: !store.editable },
    h("div", { class: "cf-field" }, switcher, state),
    h(
      "label",
      { class: "cf-field" },
      h("span", { class: "cf-label" }, "Id"),
      id,
      h("small", {}, "The name by which SQL reads it. What follows is renamed too."),
    ),
    homeField,
    h("div", {}, choose),
    versions,
  );
  home.onchange = () => store.command("assign", { nodes: [node], container: home.value || null });
  let asked = "";

  /** A version is told by the settings in which it differs from the step as it is now. */
  function version(old: Version, card: Card): HTMLElement {
    const type = store.typeOf(old);
    const differing = type.fields.filter(
      ({ name }) => old.type !== card.type || inWords(old.values[name]) !== inWords(card.values[name]),
    );
    const revert = async () => {
      if ((await store.command("revert", { node, number: old.number })) !== undefined) toast.say("Step reverted", true);
    };
    return h(
      "div",
      { class: "cf-table" },
      h(
        "div",
        { class: "cf-line" },
        h("b", { class: "cf-grow" }, `${type.title}, until ${clock(old.at)}`),
        button("Revert", revert),
      ),
      ...differing.map(({ name, label }) =>
        h(
          "p",
          { title: inWords(old.values[name]) },
          h("small", {}, `${label}: `),
          inWords(old.values[name]) || "not set",
        ),
      ),
    );
  }

  async function readVersions(card: Card): Promise<void> {
    const now = JSON.stringify([store.status.revision, card.stamp]);
    if (now === asked) return;
    asked = now;
    const found = await store.kernel.request<Version[]>("versions", { node }).catch(() => []);
    redraw(versions, [found, card.stamp], () => [
      h("span", { class: "cf-label" }, "Earlier configurations"),
      !found.length && h("small", {}, "None since the flow was opened."),
      ...found.map((old) => version(old, card)),
    ]);
  }

  return {
    element,
    update(card) {
      const containers = [...store.containers.values()].map(({ id, label }) => [id, label || id]);
      showEnabled(!card.disabled);
      state.textContent = STATES[store.stateOf(card)].words;
      redraw(home, containers, () =>
        [["", "None"], ...containers].map(([value, label]) => h("option", { value }, label)),
      );
      home.value = card.container ?? "";
      homeField.hidden = !containers.length;
      choose.hidden = store.status.result === node;
      readVersions(card);
    },
  };
}
