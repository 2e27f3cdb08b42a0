// What goes into a step and what comes out of it.

import type { App } from "../app";
import { columnMenu } from "../commands/columns";
import { button, h, iconButton, redraw, typeIcon } from "../dom";
import { sizeInWords } from "../facts";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { pick } from "../overlays/picker";
import type { Card, Shape } from "../types";

/** A step's inputs, which can be changed here without the mouse. */
export function inputLines(element: HTMLElement, { store, root }: App, card: Card): void {
  const [{ inputs, inputNames }, target] = [store.typeOf(card), card.id];
  const line = (input: Card, at: number) =>
    h(
      "div",
      { class: "cf-line" },
      inputNames[at] && h("small", { class: "cf-side" }, inputNames[at]),
      typeIcon(store.typeOf(input)),
      h("span", { class: "cf-grow", title: input.label }, input.id),
      iconButton(`Disconnect ${input.id}`, ICONS.close, () =>
        store.command("disconnect", { edges: [[input.id, target]] }),
      ),
    );
  const connect = async () => {
    const others = [...store.cards.keys()].filter((id) => id !== target && !card.sources.includes(id));
    const choices = others.map((id) => ({ value: id, words: id, ...store.describe(`n:${id}`) }));
    const source = await pick(root, "Connect an input", choices, under(element));
    if (source !== undefined) await store.command("connect", { source, target });
  };
  const swap = () => iconButton("Swap the inputs", ICONS.swap, () => store.command("swap", { node: target }));
  const shown = store.inputsOf(card);
  redraw(
    element,
    shown.map(({ id, label, type }) => [id, label, type]),
    () =>
      inputs === 0 && !shown.length
        ? []
        : [
            h(
              "span",
              { class: "cf-label" },
              inputs === 1 ? "Input" : "Inputs",
              inputs === 2 && shown.length === 2 && swap(),
            ),
            ...shown.map(line),
            (inputs === null || shown.length < inputs) && h("div", {}, button("Connect an input", connect, ICONS.plus)),
          ],
  );
}

/** The size and the columns of each input and of the output, and the steps that read the output. */
export function tables(element: HTMLElement, app: App, card: Card, shapes: Shape[]): void {
  const { store, results, canvas } = app;
  const about = (shown: Card) => ({
    id: shown.id,
    ...store.describe(`n:${shown.id}`),
    size: store.sizeOf(shown),
    columns: shapes.find(({ id }) => id === shown.id)?.columns,
  });
  const table = ({ id, name, look, size, columns }: ReturnType<typeof about>) =>
    h(
      "div",
      { class: "cf-table" },
      h(
        "div",
        { class: "cf-line" },
        typeIcon(look),
        h("b", { class: "cf-grow", title: name }, name),
        iconButton(`Preview ${name}`, ICONS.eye, () => results.look(id)),
      ),
      h("small", {}, size ? sizeInWords(size) : !columns && "Its columns are not known yet."),
      ...(columns ?? []).map((column) =>
        h(
          "button",
          {
            type: "button",
            class: "cf-item",
            "aria-haspopup": "menu",
            onclick: (event: Event) => columnMenu(app, id, column.name, event.currentTarget as HTMLElement),
          },
          h("span", { class: "cf-grow", title: column.name }, column.name),
          h("small", {}, column.type),
        ),
      ),
    );
  const reader = ({ id, name, look }: ReturnType<typeof about>) =>
    h(
      "button",
      { type: "button", class: "cf-item", onclick: () => canvas.show([`n:${id}`]) },
      typeIcon(look),
      h("span", {}, name),
    );
  const section = (name: string, title: string, parts: HTMLElement[]) =>
    h(
      "section",
      { class: "cf-stack", "data-section": name, "aria-label": title },
      h("span", { class: "cf-label" }, title),
      ...parts,
    );
  const [inputs, output] = [store.inputsOf(card).map(about), about(card)];
  const readers = [...store.cards.values()].filter(({ sources }) => sources.includes(card.id)).map(about);
  redraw(element, [inputs, output, readers], () => [
    section("inputs", "Inputs", inputs.length ? inputs.map(table) : [h("small", {}, "It reads no other step.")]),
    section("outputs", "Output", [table(output)]),
    readers.length > 0 && section("readers", "Read by", readers.map(reader)),
  ]);
}
