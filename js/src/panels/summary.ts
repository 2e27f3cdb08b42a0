// The drawer's tabs that ask the database about all of a step's rows: the profile and the chart.

import { fill, h, redraw, sentence } from "../dom";
import type { Store } from "../store";
import type { Card, ColumnProfile, Failure, Profile, Shape } from "../types";

/** Asks whenever its question changes, and shows only the answer to the last. */
abstract class Summary<T> {
  readonly element = h("div", { class: "cf-summary" });
  busy = false;
  protected readonly controls = h("div", { class: "cf-line" });
  protected readonly body = h("div", { class: "cf-summary-body" });
  private asked = "";

  constructor(protected readonly store: Store) {
    fill(this.element, this.controls, this.body);
  }

  /** Ask again at the next chance, even if nothing has changed. */
  forget(): void {
    this.asked = "";
  }

  protected abstract draw(answer: T): void;

  protected async ask(command: string, card: Card, args: object): Promise<void> {
    const question = JSON.stringify([card.id, this.store.factsOf(card).stamp, args]);
    if (question === this.asked) return;
    [this.asked, this.busy] = [question, true];
    fill(this.body, h("p", { class: "cf-empty" }, "Running…"));
    const answer = await this.store.kernel.request<T>(command, { node: card.id, ...args }).then(
      (value) => () => this.draw(value),
      ({ message }: Failure) =>
        () =>
          fill(this.body, h("p", { class: "cf-empty" }, sentence(message))),
    );
    if (question !== this.asked) return;
    this.busy = false;
    answer();
    this.store.changed();
  }
}

function bars(counts: number[], label: string): HTMLElement {
  const most = Math.max(...counts);
  const bar = (count: number) => {
    const made = h("i", { title: count.toLocaleString("en") });
    made.style.height = `${count ? Math.max(8, (100 * count) / most) : 0}%`;
    return made;
  };
  return h(
    "span",
    { class: "cf-bars", role: "img", "aria-label": `${label}: ${counts.join(", ")}` },
    ...counts.map(bar),
  );
}

export class ProfileTab extends Summary<Profile> {
  private readonly whole = h("input", { type: "checkbox" });
  private readonly scope = h("b", { class: "cf-grow" });

  constructor(store: Store) {
    super(store);
    this.whole.onchange = () => store.changed();
    fill(this.controls, this.scope, h("label", { class: "cf-line" }, this.whole, "Profile all rows"));
  }

  show(card: Card): void {
    this.ask("profile", card, { whole: this.whole.checked });
    if (this.busy) this.scope.textContent = "";
  }

  protected draw({ scope, rows, whole, columns }: Profile): void {
    const text = (value: string | null) => h("td", { title: value ?? undefined }, value?.slice(0, 200));
    const number = (words: string) => h("td", { class: "cf-numeric" }, words);
    const share = (nulls: number) => (nulls ? ` (${((100 * nulls) / rows).toFixed(1)}%)` : "");
    const row = ({ name, type, nulls, distinct, min, max, histogram, commonest }: ColumnProfile) =>
      h(
        "tr",
        {},
        h("td", { title: type }, h("b", {}, name)),
        number(nulls.toLocaleString("en") + share(nulls)),
        number(distinct.toLocaleString("en")),
        histogram.length
          ? h("td", {}, bars(histogram, `Histogram of ${name}`))
          : text(commonest.map(([value, count]) => `${value.slice(0, 40)} ×${count.toLocaleString("en")}`).join(", ")),
        text(min),
        text(max),
      );
    const head = ["Column", "NULL", "Distinct", "Values", "Least", "Greatest"].map((title) => h("th", {}, title));
    this.scope.textContent = `Of ${whole ? "" : "the preview: "}${scope}`;
    fill(
      this.body,
      h("table", { class: "cf-grid" }, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...columns.map(row))),
    );
  }
}

const ROLES = { value: ["Value", "number"], time: ["Time", "time"], by: ["Group", null] } as const;
type Role = keyof typeof ROLES;

export class ChartTab extends Summary<Record<Role | "svg", string>> {
  private readonly pickers = new Map<Role, HTMLSelectElement>();
  private readonly chosen = new Map<Role, string>();
  private shape: { key: string; columns?: Shape["columns"] } | undefined;

  constructor(store: Store) {
    super(store);
    for (const [role, [label]] of Object.entries(ROLES) as [Role, (typeof ROLES)[Role]][]) {
      const picker = h("select", { class: "cf-input", "aria-label": label });
      picker.onchange = () => {
        this.chosen.set(role, picker.value);
        store.changed();
      };
      this.pickers.set(role, picker);
      this.controls.append(h("label", { class: "cf-line" }, h("small", {}, label), picker));
    }
  }

  show(card: Card): void {
    const columns = this.columnsOf(card);
    if (!columns) return;
    const args: Record<string, string> = {};
    for (const [role, picker] of this.pickers) {
      const kind = ROLES[role][1];
      const names = columns.filter((column) => !kind || column.kind === kind).map(({ name }) => name);
      redraw(picker, names, () => [
        !kind && h("option", { value: "" }, "None"),
        ...names.map((value) => h("option", { value }, value)),
      ]);
      const likely = role === "by" ? columns.find(({ name, kind }) => kind === "text" || /_id$/.test(name))?.name : "";
      const chosen = this.chosen.get(role);
      args[role] = (chosen === "" || names.includes(chosen ?? "") ? chosen : likely) ?? "";
      if (args[role] || role === "by") picker.value = args[role];
    }
    // In steps, so that a drag of the drawer's edge does not ask at every pixel.
    const size = [this.body.clientWidth, this.body.clientHeight].map((side) => Math.max(120, side - (side % 20)));
    this.ask("chart", card, { ...args, size });
  }

  protected draw(answer: Record<Role | "svg", string>): void {
    for (const [role, picker] of this.pickers) picker.value = answer[role];
    fill(this.body, new DOMParser().parseFromString(answer.svg, "image/svg+xml").documentElement);
  }

  private columnsOf({ id: node }: Card): Shape["columns"] | undefined {
    const key = JSON.stringify([node, this.store.status.checks]);
    if (this.shape?.key !== key) {
      const shape: ChartTab["shape"] = { key };
      this.shape = shape;
      this.store.kernel.request<Shape[]>("columns", { node }).then(
        ([own]) => {
          shape.columns = own?.columns;
          this.store.changed();
        },
        () => {},
      );
    }
    return this.shape.columns;
  }
}
