import type { App } from "../app";
import type { Box } from "../canvas/geometry";
import { count, h, icon, redraw, scrollWithin, typeIcon, uniqueId } from "../dom";
import { STATES, sizeInWords } from "../facts";
import { handlingInWords, lineOfGroup, lineOfStep } from "../runs/words";
import type { Key } from "../selection";

/** The steps in the order of the query, then the containers and notes. Every key of the canvas works here too. */
export class StepList {
  readonly element = h("div", {
    class: "cf-list",
    role: "listbox",
    tabindex: "0",
    "aria-label": "Steps in order",
    "aria-multiselectable": "true",
    hidden: true,
  });
  private readonly rows = new Map<Key, HTMLElement>();
  private keys: Key[] = [];
  private order: string[] = [];
  private ordered = -1;
  private active: Key | undefined;
  private anchor: Key | undefined;
  private selection: ReadonlySet<Key> | undefined;

  constructor(private readonly app: App) {
    this.element.onkeydown = (event) => this.press(event);
    app.store.watch(() => this.isOpen && this.draw());
  }

  get isOpen(): boolean {
    return !this.element.hidden;
  }

  toggle(): void {
    const { canvas, store } = this.app;
    this.element.hidden = this.isOpen;
    canvas.element.inert = this.isOpen;
    canvas.releaseWires();
    if (!this.isOpen) canvas.show([...store.selection]);
    store.changed();
    this.app.focus();
  }

  placeOf(key: Key): Box | undefined {
    const row = this.isOpen ? this.rows.get(key) : undefined;
    scrollWithin(this.element, row);
    const box = row?.querySelector("b")?.getBoundingClientRect();
    return box && { x: box.x - 6, y: box.y - 4, w: 240, h: 26 };
  }

  /** The row to go on from, once these are gone. */
  beside(gone: ReadonlySet<Key>): Key[] {
    const at = this.keys.findIndex((key) => gone.has(key));
    return [...this.keys.slice(at), ...this.keys.slice(0, at).reverse()].filter((key) => !gone.has(key)).slice(0, 1);
  }

  private async readOrder(): Promise<void> {
    const { store } = this.app;
    this.ordered = store.version;
    this.order = await store.kernel.request<string[]>("order").catch(() => this.order);
    this.draw();
  }

  private draw(): void {
    const { store } = this.app;
    if (this.ordered !== store.version) this.readOrder();
    const known = new Set(store.keys());
    const keys = [...new Set([...this.order.map((id): Key => `n:${id}`), ...known])].filter((key) => known.has(key));
    for (const key of this.rows.keys()) if (!known.has(key)) this.rows.delete(key);
    const rows = keys.map((key, at) => this.row(key, at + 1));
    redraw(this.element, keys, () => rows);
    this.keys = keys;
    if (this.selection === store.selection) return;
    this.selection = store.selection;
    if (store.only) this.anchor = store.only;
    this.activate(store.only ?? this.active);
  }

  private row(key: Key, number: number): HTMLElement {
    const { store, menus, editing } = this.app;
    const row =
      this.rows.get(key) ??
      h("div", {
        role: "option",
        id: uniqueId(),
        onclick: (event: MouseEvent) => this.goTo(key, event, true),
        ondblclick: () => store.editable && editing.rename(key),
        oncontextmenu: (event: MouseEvent) => {
          event.preventDefault();
          if (!store.selection.has(key)) store.select([key]);
          menus.openAt(event);
        },
      });
    this.rows.set(key, row);
    row.ariaSelected = String(store.selection.has(key));
    const [{ name, detail, look }, id] = [store.describe(key), key.slice(2)];
    const card = key[0] === "n" ? store.cards.get(id) : undefined;
    const [size, state] = [card && store.sizeOf(card), card && STATES[store.stateOf(card)]];
    const inputs = card ? store.inputsOf(card).map((input) => input.label || input.id) : [];
    const home = store.containers.get(card?.container ?? "")?.label;
    const members = key[0] === "c" && count(store.membersOf(id).length, "step");
    const container = key[0] === "c" ? store.containers.get(id) : undefined;
    const ran = card ? lineOfStep(store, card) : container && lineOfGroup(store, container, store.membersOf(id));
    const about = [
      detail,
      members,
      container?.execution && "execution",
      card && handlingInWords(card),
      inputs.length && `reads ${inputs.join(", ")}`,
      home && `in ${home}`,
      card?.summary,
    ];
    const words = about.filter(Boolean).join(" · ");
    redraw(row, [number, name, words, size, state?.words, ran], () => [
      h("small", { class: "cf-numeric" }, card && String(number)),
      typeIcon(look),
      h("b", {}, name),
      h("small", { class: "cf-grow", title: words }, words),
      ran ? h("small", {}, ran.words) : size && h("small", {}, sizeInWords(size)),
      state &&
        h(
          "span",
          { class: `cf-state cf-${state.tone}`, role: "img", "aria-label": state.words, title: state.words },
          icon(state.icon),
        ),
    ]);
    return row;
  }

  private activate(key: Key | undefined): void {
    this.element.querySelector(".cf-active")?.classList.remove("cf-active");
    const row = key && this.rows.get(key);
    this.active = key;
    row?.classList.add("cf-active");
    this.element.setAttribute("aria-activedescendant", row?.id ?? "");
    scrollWithin(this.element, row);
  }

  /** With Shift, select all the way there. With Ctrl, only go there, or switch it if `switches`. */
  private goTo(key: Key, { shiftKey, ctrlKey, metaKey }: MouseEvent | KeyboardEvent, switches = false): void {
    const [{ store }, { keys }] = [this.app, this];
    const ends = [keys.indexOf(this.anchor ?? key), keys.indexOf(key)].map((at) => Math.max(at, 0));
    if (shiftKey) store.select(keys.slice(Math.min(...ends), Math.max(...ends) + 1));
    else if (!ctrlKey && !metaKey) store.select([key]);
    else if (switches) store.select(keys.filter((other) => store.selection.has(other) !== (other === key)));
    this.activate(key);
  }

  private press(event: KeyboardEvent): void {
    const { keys, active } = this;
    const at = active ? keys.indexOf(active) : -1;
    const moves: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + 10,
      PageUp: at - 10,
      Home: 0,
      End: Infinity,
      " ": at,
    };
    const to = moves[event.key];
    const key = to === undefined ? undefined : keys[Math.max(0, Math.min(keys.length - 1, to))];
    if (!key) return;
    event.preventDefault();
    this.goTo(key, event, event.key === " ");
  }
}
