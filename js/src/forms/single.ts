// Controls that hold one text.

import { button, fill, h, redraw } from "../dom";
import { ICONS } from "../icons";
import type { Field } from "../types";
import { combo, NEW_OFFERS } from "./combo";
import { type Change, type Context, type Control, columnOptions, type Option } from "./control";
import { sqlEditor } from "./editor";

const MOST_KEYS = 3;

export function single(field: Field, context: Context, change: Change<string>, placeholder = ""): Control<string> {
  const names = (listed: string[]) => listed.map((value) => ({ value }));
  const offers: Record<string, () => Option[]> = {
    column: () => columnOptions(context.columns(field.side)),
    "time-column": () =>
      columnOptions(context.columns(field.side).filter(({ kind }) => kind === "time" || kind === null)),
    table: () => names(context.tables(field)),
    schema: () => context.schemas().map(({ name }) => ({ value: name })),
    suggest: () => names(field.options ?? []),
    zone: () => names(context.zones),
    "select-item": () => selectItems(context),
  };
  const options = offers[field.control];
  placeholder = field.default || placeholder;
  if (options) return combo({ label: field.label, placeholder, options, commit: (value) => change(value, false) });
  if (field.control === "choice") return choice(field, change);
  if (field.control === "expression" || field.control === "query") return sqlEditor(field, context, change);
  if (field.control === "join-condition") return joinCondition(field, context, change);
  return text(field, change, placeholder);
}

export function selectItems(context: Context): Option[] {
  return context
    .inputs()
    .flatMap(({ sqlNames, columns }) => [
      { value: `${sqlNames[0]}.*`, detail: "all columns" },
      ...(columns ?? []).map(({ name, type }) => ({ value: `${sqlNames[0]}.${name}`, detail: type })),
    ]);
}

function text(field: Field, change: Change<string>, placeholder: string): Control<string> {
  const element: HTMLInputElement | HTMLTextAreaElement = h(field.control === "lines" ? "textarea" : "input", {
    class: "cf-input",
    "aria-label": field.label,
    spellcheck: "false",
    inputmode: field.control === "number" ? "numeric" : undefined,
    placeholder: field.control === "moment" ? "YYYY-MM-DD HH:MM" : placeholder,
    oninput: () => change(element.value, true),
  });
  return {
    element,
    set(value) {
      element.value = value;
    },
  };
}

function choice({ label, options = [], default: usual = "" }: Field, change: Change<string>): Control<string> {
  const element: HTMLSelectElement = h("select", {
    class: "cf-input",
    "aria-label": label,
    onchange: () => change(element.value, false),
  });
  return {
    element,
    set(stored) {
      const value = stored || usual;
      const other = !options.includes(value) && h("option", { value, disabled: true }, value || `${label}…`);
      fill(element, other, ...options.map((option) => h("option", { value: option }, option)));
      element.value = value;
    },
  };
}

/** The condition as SQL, and two pickers that add an equality to it. */
function joinCondition(field: Field, context: Context, change: Change<string>): Control<string> {
  const answers = { left: "", right: "", before: "" };
  const editor = sqlEditor({ ...field, hint: "Match columns above, or write SQL" }, context, (value, typing) => {
    answers.before = value;
    change(value, typing);
  });
  const columnsOf = (at: number) => context.inputs()[at]?.columns ?? [];
  const picker = (side: "left" | "right", at: number, label: string) =>
    combo({
      label,
      placeholder: label.split(" ")[0],
      options: () => columnOptions(columnsOf(at)),
      commit(value) {
        answers[side] = value;
        if (!answers.right && columnsOf(1).some(({ name }) => name === value)) {
          answers.right = value;
          right.set(value);
        }
        add.disabled = !(answers.left && answers.right);
      },
    });
  const [left, right] = [picker("left", 0, "Left column"), picker("right", 1, "Right column")];
  const offers = h("div", { class: "cf-chips cf-offers" });
  let keys: [string, string][] = [];
  const offer = () => {
    const unused = keys.filter((pair) => !pair.every((name) => answers.before.includes(name))).slice(0, MOST_KEYS);
    const chip = ([left, right]: [string, string]) =>
      button(
        left === right ? left : `${left} = ${right}`,
        () => match({ left, right }),
        ICONS.plus,
        "A likely key. Click to match on it.",
      );
    redraw(offers, unused, () => unused.map(chip));
  };
  offers.addEventListener(NEW_OFFERS, async () => {
    keys = await context.keys();
    offer();
  });
  const add = button("Match", () => match(answers));
  async function match({ left: ours, right: theirs }: { left: string; right: string }): Promise<void> {
    const sql = await context.build(field, { ...answers, left: ours, right: theirs });
    if (!sql) return;
    Object.assign(answers, { left: "", right: "", before: sql });
    for (const side of [left, right]) side.set("");
    add.disabled = true;
    editor.set(sql);
    change(sql, false);
    offer();
  }
  add.disabled = true;
  const pickers = h("div", { class: "cf-line" }, left.element, "=", right.element, add);
  return {
    element: h("div", { class: "cf-stack" }, offers, pickers, editor.element),
    set(value) {
      answers.before = value;
      editor.set(value);
      offer();
    },
  };
}
