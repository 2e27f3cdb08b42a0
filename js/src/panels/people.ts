import { h, redraw } from "../dom";
import type { Store } from "../store";
import type { Person } from "../types";

const MOST_SHOWN = 4;

/** Who has the flow open, once there is more than one. */
export function people(store: Store): HTMLElement {
  const element = h("div", { class: "cf-people", role: "group", "aria-label": "Who is here" });
  const nameOf = ({ id, name }: Person) => (id === store.me.id ? `${name} (you)` : name);
  const disc = (text: string, title: string, mine = false) =>
    h("span", { role: "img", "aria-label": title, title, class: mine ? "cf-me" : undefined }, text);
  store.watch(() => {
    const all = store.status.people.toSorted(
      (one, other) => Number(other.id === store.me.id) - Number(one.id === store.me.id),
    );
    const shown = all.length > MOST_SHOWN ? MOST_SHOWN - 1 : MOST_SHOWN;
    const rest = all.slice(shown);
    element.hidden = all.length < 2;
    redraw(element, all, () => [
      ...all
        .slice(0, shown)
        .map((person) => disc([...person.initials].slice(0, 2).join(""), nameOf(person), person.id === store.me.id)),
      rest.length > 0 && disc(`+${rest.length}`, rest.map(nameOf).join(", ")),
    ]);
  });
  return element;
}
