import type { Canvas } from "../canvas/canvas";
import { button, fill, h, ICONS, iconButton, redraw, typeIcon } from "../dom";
import type { Context } from "../forms/control";
import { Form, problemLine } from "../forms/form";
import type { Store } from "../store";
import type { Card, Field } from "../types";

interface Page {
  parts: HTMLElement[];
  form: Form;
  update(): void;
}

function field(name: string, label: string, control = "text", hint = ""): Field {
  return { name, label, control, hint, required: false };
}

function contextOf(store: Store, root: HTMLElement, node: string | null): Context {
  const card = () => store.cards.get(node ?? "");
  const inputs = () => (card() ? store.inputsOf(card() as Card) : []);
  const schemas = () => store.catalog?.schemas ?? [];
  return {
    root,
    inputs,
    schemas,
    zones: store.zones,
    columns() {
      const all = card()?.tableColumns ?? inputs().flatMap((input) => input.columns ?? []);
      return all.filter((column, at) => all.findIndex(({ name }) => name === column.name) === at);
    },
    tables({ of }) {
      const schema = String((of ? store.catalog?.roles[of] : card()?.values.schema) ?? "");
      const named = (same: (name: string) => boolean) => schemas().find(({ name }) => same(name));
      const found = named((name) => name === schema) ?? named((name) => name.toLowerCase() === schema.toLowerCase());
      return (schema ? found?.tables : store.catalog?.visible) ?? [];
    },
    build: ({ name }, answers) => store.ask<string>("build", { node, field: name, answers }),
  };
}

function flowPage(store: Store, canvas: Canvas, root: HTMLElement): Page {
  const fields = [
    field("name", "Name"),
    field("description", "Description"),
    field("timezone", "Time zone", "zone", "Every query of the flow runs in it."),
  ];
  const form = new Form(fields, contextOf(store, root, null), (name, value, merge) =>
    store.kernel.request("set_flow", { field: name, value, merge }),
  );
  const steps = h("div", { class: "cf-steps" });
  const step = (card: Card) =>
    h(
      "button",
      { type: "button", class: "cf-item", onclick: () => canvas.show(card.id) },
      typeIcon(store.typeOf(card)),
      h("span", {}, card.label || card.id),
    );
  return {
    parts: [h("header", {}, h("b", {}, "Flow")), h("div", { class: "cf-scroll" }, form.element, steps)],
    form,
    update() {
      const { name, description, timezone } = store.status;
      const cards = [...store.cards.values()];
      form.update({ name, description, timezone });
      redraw(
        steps,
        cards.map(({ id, label, type }) => [id, label, type]),
        () => [cards.length > 0 && h("span", { class: "cf-label" }, "Nodes"), ...cards.map(step)],
      );
    },
  };
}

/** A node's inputs, which can be changed here without the mouse. */
function inputLines(store: Store, card: Card): (HTMLElement | false)[] {
  const { inputs, inputNames } = store.typeOf(card);
  const target = card.id;
  const line = (input: Card, at: number) =>
    h(
      "div",
      { class: "cf-line" },
      inputNames[at] && h("small", { class: "cf-side" }, inputNames[at]),
      typeIcon(store.typeOf(input)),
      h("span", { class: "cf-grow", title: input.label }, input.id),
      iconButton(`Disconnect ${input.id}`, ICONS.close, () =>
        store.command("remove", { nodes: [], edges: [[input.id, target]] }),
      ),
    );
  const others = [...store.cards.values()].filter(({ id }) => id !== target && !card.sources.includes(id));
  const picker = h(
    "select",
    { class: "cf-input", "aria-label": "Connect an input" },
    h("option", { value: "" }, "Connect an input…"),
    ...others.map(({ id, label }) => h("option", { value: id }, label ? `${label} (${id})` : id)),
  );
  picker.onchange = () => store.command("connect", { source: picker.value, target });
  const swap = iconButton("Swap the inputs", ICONS.swap, () => store.command("swap", { node: target }));
  if (inputs === 0 && !card.sources.length) return [];
  return [
    h(
      "span",
      { class: "cf-label" },
      inputs === 1 ? "Input" : "Inputs",
      inputs === 2 && card.sources.length === 2 && swap,
    ),
    ...store.inputsOf(card).map(line),
    (inputs === null || card.sources.length < inputs) && picker,
  ];
}

function nodePage(store: Store, root: HTMLElement, first: Card): Page {
  const [node, type] = [first.id, store.typeOf(first)];
  const fields = [...type.fields, field("label", "Label"), field("description", "Description")];
  const form = new Form(fields, contextOf(store, root, node), (name, value, merge) =>
    store.kernel.request("set", { node, field: name, value, merge }),
  );
  const [inputs, general] = [
    h("div", { class: "cf-field", "data-field": "sources" }),
    h("div", { class: "cf-problems" }),
  ];
  const choose = button("Make this the flow's result", () => store.command("choose_result", { node }), ICONS.flag);
  const header = h(
    "header",
    { title: type.about },
    typeIcon(type),
    h("b", {}, type.title),
    h("code", { class: "cf-grow", title: "The name by which SQL reads this node" }, node),
    iconButton("Delete node", ICONS.bin, () => store.command("remove", { nodes: [node], edges: [] }), "Delete"),
  );
  return {
    parts: [header, h("div", { class: "cf-scroll" }, inputs, general, form.element, h("div", {}, choose))],
    form,
    update() {
      const card = store.card as Card;
      const rest = form.update({ ...card.values, label: card.label, description: card.description }, card.problems);
      const names = [...store.cards.values()].map(({ id, label }) => [id, label]);
      redraw(general, rest, () => rest.map(problemLine));
      redraw(inputs, [card.sources, names], () => inputLines(store, card));
      choose.hidden = store.status.result === node;
    },
  };
}

/** The form of the selected node, or of the flow. */
export function inspector(store: Store, canvas: Canvas, root: HTMLElement): HTMLElement {
  const element = h("aside", { class: "cf-inspector", "aria-label": "Inspector" });
  let page: Page | undefined;
  let shown: string | undefined;
  store.flush = () => page?.form.flush();
  store.watch(() => {
    const { card } = store;
    const wanted = JSON.stringify([card?.id, card?.type]);
    if (wanted !== shown) {
      shown = wanted;
      if (element.contains(document.activeElement)) canvas.focus(); // so that a picker hands over what was typed in it
      page?.form.destroy();
      page = card ? nodePage(store, root, card) : flowPage(store, canvas, root);
      fill(element, ...page.parts);
    }
    page?.update();
  });
  return element;
}
