// The flow's variables: their present values, and a form that declares one.

import type { App } from "../app";
import { button, fill, h, iconButton, redraw } from "../dom";
import { problemLine } from "../forms/form";
import { ICONS } from "../icons";
import type { Failure, Variable } from "../types";

const TYPES = ["text", "integer", "number", "boolean", "date", "timestamp"];
/** So that a declaration that is half typed is still there after a look at a step. */
const EDITORS = new WeakMap<object, [HTMLElement, HTMLElement]>();

function select(label: string, options: string[]): HTMLSelectElement {
  return h(
    "select",
    { class: "cf-input", "aria-label": label },
    ...options.map((value) => h("option", { value }, value)),
  );
}

export function variables({ store }: App): { element: HTMLElement; update(): void } {
  const list = h("div", { class: "cf-stack" });
  const [editor, refusal] = EDITORS.get(store) ?? [h("div", { class: "cf-stack" }), h("div", { class: "cf-problems" })];
  EDITORS.set(store, [editor, refusal]);
  const boxes = new Map<string, HTMLInputElement | HTMLSelectElement>();
  const shown = new WeakMap<HTMLElement, string>();
  const attempt = (command: string, args: object) =>
    store
      .edit(command, args)
      .then(
        () => null,
        ({ message }: Failure) => problemLine({ severity: "error", message }),
      )
      .then((problem) => {
        fill(refusal, problem);
        return !problem;
      });

  function edit(old?: Variable): void {
    const text = (label: string, value = "", placeholder = "") =>
      Object.assign(h("input", { class: "cf-input", "aria-label": label, placeholder, spellcheck: "false" }), {
        value,
      });
    const fields = {
      Name: text("Name of the variable", old?.name),
      Type: Object.assign(select("Type", TYPES), { value: old?.type ?? "text" }),
      Default: text("Default", old?.default),
      Choices: Object.assign(
        h("textarea", { class: "cf-input", "aria-label": "Choices", placeholder: "Optional: one a line" }),
        {
          value: old?.choices.join("\n") ?? "",
        },
      ),
    };
    const finish = async (command: string, args: object) => (await attempt(command, args)) && fill(editor);
    const save = () => {
      const choices = fields.Choices.value.split("\n").filter((line) => line.trim());
      finish("declare", {
        name: fields.Name.value.trim(),
        type: fields.Type.value,
        default: fields.Default.value,
        choices,
        replacing: old?.name,
      });
    };
    fields.Default.onkeydown = ({ key }) => key !== "Enter" || save();
    const parts = Object.entries(fields).flatMap(([label, box]) => [h("span", {}, label), box]);
    const remove = old && button("Delete", () => finish("undeclare", { name: old.name }));
    fill(
      editor,
      h("div", { class: "cf-parts" }, ...parts),
      h(
        "div",
        { class: "cf-buttons" },
        button("Save", save),
        button("Cancel", () => fill(editor)),
        remove,
      ),
    );
    fields.Name.focus();
  }

  function row({ name, type, choices, default: usual }: Variable): HTMLElement {
    const options = type === "boolean" ? ["true", "false"] : choices;
    const box = options.length
      ? select(name, options)
      : h("input", { class: "cf-input", "aria-label": name, title: `Default: ${usual}` });
    box.onchange = () => attempt("set_variable", { name, text: box.value });
    boxes.set(name, box);
    const change = iconButton(`Edit ${name}`, ICONS.sliders, () =>
      edit(store.status.variables.find((one) => one.name === name)),
    );
    change.disabled = !store.editable;
    return h(
      "div",
      { class: "cf-field" },
      h("small", {}, `{${name}} · ${type}`),
      h("div", { class: "cf-line" }, box, change),
    );
  }

  const add = Object.assign(
    button("Add variable", () => edit(), ICONS.plus),
    { disabled: !store.editable },
  );
  const hint = h("small", {}, "Write {name} in any setting or SQL. Only the default is saved.");
  return {
    element: h(
      "div",
      { class: "cf-field" },
      h("span", { class: "cf-label" }, "Variables"),
      list,
      editor,
      refusal,
      h("div", {}, add),
      hint,
    ),
    update() {
      const all = store.status.variables;
      redraw(
        list,
        all.map(({ value: _, ...declared }) => declared),
        () => all.map(row),
      );
      for (const { name, value } of all) {
        const box = boxes.get(name);
        if (!box || shown.get(box) === value) continue;
        shown.set(box, value);
        box.value = value;
      }
    },
  };
}
