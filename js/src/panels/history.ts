import type { App } from "../app";
import { clock, h, iconButton, redraw, scrollWithin } from "../dom";
import { ICONS } from "../icons";
import { type Popover, popover } from "../overlays/popover";

interface Past {
  changes: { title: string; at: number }[];
  done: number;
}

/** The edits since the flow was opened, the latest first. A click goes back, or forward again, to one. */
export function history({ store, root }: App): Popover {
  const list = h("div", { class: "cf-history" });
  const opener = iconButton("History", ICONS.history, () => {}, "Shift+H");
  const panel = popover(root, opener, "History", h("b", {}, "History"), list);
  let shown = "";

  async function read(): Promise<void> {
    const { revision, undo, redo } = store.status;
    const now = JSON.stringify([revision, undo, redo, store.editable, panel.isOpen]);
    if (now === shown) return;
    shown = now;
    const past = panel.isOpen && (await store.kernel.request<Past>("history").catch(() => null));
    if (!past) return;
    const row = ({ title, at }: Past["changes"][number], number: number) =>
      h(
        "button",
        {
          type: "button",
          class: `cf-item${number > past.done ? " cf-undone" : ""}`,
          "aria-current": number === past.done ? "step" : undefined,
          disabled: !store.editable,
          onclick: () => store.command("travel", { steps: number - past.done }),
        },
        h("span", { class: "cf-grow", title }, title),
        h("small", {}, number > past.done ? "undone" : at > 0 && clock(at)),
      );
    const focused = panel.element.contains(document.activeElement);
    redraw(list, [past, store.editable], () => [{ title: "At the start", at: 0 }, ...past.changes].map(row).reverse());
    const current = list.querySelector<HTMLElement>("[aria-current]");
    if (focused) current?.focus({ preventScroll: true });
    scrollWithin(list, current);
  }

  panel.onToggle = read;
  store.watch(read);
  return panel;
}
