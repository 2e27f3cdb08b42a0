import { count, fill, h, uniqueId } from "../dom";
import type { Control, Option } from "./control";

const MOST_SHOWN = 200;
/** The event by which a picker with the focus is told that names have come from the kernel. */
export const NEW_OFFERS = "cf-offers";

interface Settings {
  label: string;
  placeholder?: string;
  options(): Option[];
  /** Called when an option is picked, or typed text is confirmed by Enter or by leaving. */
  commit(value: string): void;
  /** Stays open and empty after each pick. */
  repeats?: boolean;
}

/** A text box that offers names and narrows them as one types. Any other text is accepted too. */
export function combo({ label, placeholder, options, commit, repeats }: Settings): Control<string> {
  const list = h("div", { class: "cf-options", role: "listbox", id: uniqueId(), tabindex: "-1", hidden: true });
  const input = h("input", {
    class: "cf-input cf-picker",
    role: "combobox",
    "aria-label": label,
    "aria-controls": list.id,
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
    placeholder,
  });
  let shown: Option[] = [];
  let active = -1;
  let committed = "";
  /** The filter for which the list was opened, even if it then had nothing to offer. */
  let asked: string | null = null;

  function open(filter: string): void {
    const wanted = filter.trim().toLowerCase();
    const rank = ({ value }: Option) => Number(value.toLowerCase() !== wanted) + value.toLowerCase().indexOf(wanted);
    const found = options().filter(({ value }) => value.toLowerCase().includes(wanted));
    shown = (wanted ? found.sort((one, other) => rank(one) - rank(other)) : found).slice(0, MOST_SHOWN);
    const rows = shown.map(({ value, detail }, at) =>
      h(
        "div",
        { role: "option", id: `${list.id}-${at}`, "aria-label": value, onclick: () => take(value) },
        h("span", {}, value),
        h("small", {}, detail),
      ),
    );
    const more = found.length > shown.length && h("small", {}, `Type to search ${count(found.length, "name")}`);
    fill(list, ...rows, more);
    toggle(shown.length > 0);
    asked = filter;
    highlight(wanted && shown.length ? 0 : -1);
    if (shown.length) list.scrollIntoView({ block: "nearest" });
  }

  function toggle(visible: boolean): void {
    list.hidden = !visible;
    asked = null;
    input.setAttribute("aria-expanded", String(visible));
  }

  function highlight(at: number): void {
    list.children[active]?.removeAttribute("aria-selected");
    active = at;
    list.children[at]?.setAttribute("aria-selected", "true");
    list.children[at]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
  }

  function take(value: string): void {
    input.value = repeats ? "" : value;
    if (value !== committed) commit(value);
    committed = input.value;
    if (repeats && document.activeElement === input) open("");
    else toggle(false);
  }

  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("click", () => open(""));
  input.addEventListener(NEW_OFFERS, () => asked === null || open(asked));
  input.addEventListener("input", () => open(input.value));
  input.addEventListener("blur", () => take(input.value));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) open("");
    if (step && shown.length) highlight((Math.max(active, step < 0 ? 0 : -1) + step + shown.length) % shown.length);
    else if (event.key === "Enter") take((!list.hidden && shown[active]?.value) || input.value);
    else if (event.key === "Tab" && !list.hidden && shown[active]) return take(shown[active]?.value ?? "");
    else if (event.key === "Escape") toggle(false);
    else return;
    event.preventDefault();
  });

  return {
    element: h("div", { class: "cf-combo" }, input, list),
    set(value) {
      input.value = committed = value;
    },
  };
}
