import type { Point } from "../canvas/geometry";
import { count, fill, h, scrollWithin, searchable, typeIcon, uniqueId } from "../dom";
import { float } from "./float";

const MOST_SHOWN = 100;

export interface Choice<T> {
  value: T;
  name: string;
  detail?: string;
  /** More text by which it is found. */
  words?: string;
  look: { icon: string; colour: string };
}

/** Those that hold every word that was typed; first those whose name is it, starts with it or holds it. */
function matching<T>(choices: Choice<T>[], typed: string): Choice<T>[] {
  const wanted = searchable(typed);
  const rank = ({ name }: Choice<T>) => {
    const plain = searchable(name);
    return [plain === wanted, plain.startsWith(wanted), plain.includes(wanted), true].indexOf(true);
  };
  const holds = ({ name, detail = "", words = "" }: Choice<T>) =>
    wanted.split(/\s+/).every((word) => searchable(`${name} ${detail} ${words}`).includes(word));
  return choices.filter(holds).sort((one, other) => rank(one) - rank(other));
}

/** Ask for one of many things, by typing or by a click. Gives undefined if the user thinks better of it. */
export function pick<T>(root: HTMLElement, title: string, choices: Choice<T>[], at: Point): Promise<T | undefined> {
  const list = h("div", { role: "listbox", "aria-label": title, id: uniqueId(), tabindex: "-1" });
  const rest = h("small", { role: "status" });
  const input = h("input", {
    class: "cf-input",
    role: "combobox",
    placeholder: `${title}…`,
    "aria-label": title,
    "aria-controls": list.id,
    "aria-expanded": "true",
    autocomplete: "off",
    spellcheck: "false",
  });
  let [shown, active, chosen, close] = [choices, 0, undefined as T | undefined, () => {}];

  function highlight(index: number): void {
    active = (index + shown.length) % shown.length;
    for (const [at, row] of [...list.children].entries()) row.ariaSelected = String(at === active);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    scrollWithin(list, list.children[active]);
  }

  function take(index: number): void {
    chosen = shown[index]?.value;
    if (shown[index]) close();
  }

  function narrow(): void {
    const found = matching(choices, input.value);
    shown = found.slice(0, MOST_SHOWN);
    const row = ({ name, detail, look }: Choice<T>, index: number) =>
      h(
        "div",
        { role: "option", id: `${list.id}-${index}`, "aria-label": name, onclick: () => take(index) },
        typeIcon(look),
        h("span", { class: "cf-grow" }, name),
        h("small", {}, detail),
      );
    fill(list, ...shown.map(row));
    fill(
      rest,
      !found.length && "Nothing matches.",
      found.length > shown.length && `Type to search ${count(found.length, "name")}`,
    );
    highlight(0);
  }

  list.onmousedown = (event) => event.preventDefault();
  input.oninput = narrow;
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) highlight(active + step);
    else if (event.key === "Enter") take(active);
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  };
  narrow();
  return new Promise((resolve) => {
    const element = h("div", { class: "cf-chooser", role: "dialog", "aria-label": title }, input, list, rest);
    close = float(root, element, at, () => resolve(chosen));
  });
}
