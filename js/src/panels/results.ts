import type { Canvas } from "../canvas/canvas";
import { button, count, download, h, ICONS, redraw, sentence } from "../dom";
import { sqlBlock } from "../forms/editor";
import type { Store } from "../store";
import type { Card, Failure, Preview, Problem } from "../types";
import { grid } from "./grid";

const TABS = ["Rows", "SQL", "Problems"] as const;
const MOST_KEPT = 20;
const MOST_PROBLEMS = 200;

/** What the kernel said of a node as it was at `stamp`. */
interface Answer<T> {
  number: number;
  stamp: string;
  value?: T;
  failure?: Failure;
}

/** The rows, the SQL and the problems of the selected node, or of the flow's result. */
export class Results {
  readonly element: HTMLElement;
  private tab: (typeof TABS)[number] = "Rows";
  private readonly previews = new Map<string, Answer<Preview>>();
  private compiled: (Answer<string> & { node: string }) | undefined;
  private running: { node: string; answer: Answer<Preview> } | undefined;
  private downloading = false;
  private asked = 0;
  private epoch = -1;
  private autoChosen = false;
  private readonly body = h("div", { class: "cf-result", role: "tabpanel" });
  private readonly facts = h("span", { class: "cf-facts cf-grow", role: "status" });
  private readonly auto = h("input", { type: "checkbox" });
  private readonly tabs = TABS.map((tab) =>
    h("button", { type: "button", role: "tab", onclick: () => this.turnTo(tab) }),
  );
  private readonly csv = button("CSV", () => this.download(), ICONS.save, "Download every row as CSV");
  private readonly preview = button("Preview", () => this.run(), ICONS.play, "Show the first 100 rows (Ctrl+Enter)");
  private readonly stop = button("Cancel", () => this.cancel(), ICONS.stop);

  constructor(
    private readonly store: Store,
    private readonly canvas: Canvas,
  ) {
    this.preview.classList.add("cf-primary");
    this.auto.onchange = () => {
      this.autoChosen = true;
      this.refresh();
    };
    const auto = h(
      "label",
      { class: "cf-line", title: "Preview each node as it is selected or changed" },
      this.auto,
      "Auto",
    );
    const tabs = h("div", { class: "cf-tabs", role: "tablist" }, ...this.tabs);
    const header = h("header", {}, tabs, this.facts, auto, this.csv, this.stop, this.preview);
    this.element = h("section", { class: "cf-results", "aria-label": "Result" }, header, this.body);
    store.watch(() => this.refresh());
  }

  private get card(): Card | undefined {
    return this.store.card ?? this.store.cards.get(this.store.status.result ?? "");
  }

  async run(): Promise<void> {
    const node = this.card?.id;
    if (node === undefined) return;
    if (this.tab === "Problems") this.tab = "Rows";
    // The answer comes after the updates for all that was typed, so the stamp is then that of what will run.
    await this.store.command("ping");
    const card = this.store.cards.get(node);
    if (card && this.store.status.connection) await this.start(card);
  }

  cancel(): void {
    if (this.running || this.downloading) this.store.kernel.request("cancel", { commands: ["preview", "csv"] });
  }

  private async start({ id: node, stamp }: Card): Promise<void> {
    const answer: Answer<Preview> = { number: ++this.asked, stamp };
    this.running = { node, answer };
    this.draw();
    await settle(answer, this.store.kernel.request<Preview>("preview", { node }));
    if (this.running?.answer !== answer) return; // a newer preview has taken its place
    this.running = undefined;
    this.previews.delete(node);
    this.previews.set(node, answer);
    if (this.previews.size > MOST_KEPT) this.previews.delete([...this.previews.keys()][0] ?? "");
    this.refresh();
  }

  private async download(): Promise<void> {
    const node = this.card?.id ?? "";
    this.store.flush();
    this.downloading = true;
    this.draw();
    try {
      download(node, "csv", await this.store.kernel.file("csv", { node }));
    } catch (error) {
      if (!(error as Failure).cancelled) this.store.refuse((error as Failure).message);
    }
    this.downloading = false;
    this.draw();
  }

  private turnTo(tab: Results["tab"]): void {
    this.tab = tab;
    this.refresh();
  }

  private refresh(): void {
    const { card, store, running } = this;
    const { connection, checking, epoch } = store.status;
    // A click should not start a query on a shared server unless the user has asked for that.
    if (epoch !== this.epoch && !this.autoChosen) this.auto.checked = Boolean(connection?.embedded);
    this.epoch = epoch;
    if (card && !checking) {
      const latest = running?.node === card.id ? running.answer : this.previews.get(card.id);
      if (this.auto.checked && connection && latest?.stamp !== card.stamp && store.isSound(card)) this.start(card);
      if (this.tab === "SQL" && this.previews.get(card.id)?.stamp !== card.stamp) this.compile(card);
    }
    this.draw();
  }

  private async compile({ id: node, stamp }: Card): Promise<void> {
    if (this.compiled?.node === node && this.compiled.stamp === stamp) return;
    const answer = { number: ++this.asked, stamp, node };
    this.compiled = answer;
    await settle(answer, this.store.kernel.request<string>("sql", { node }));
    this.draw();
  }

  private draw(): void {
    const { card, store, tab, running, downloading } = this;
    const connected = Boolean(store.status.connection);
    const problems = [...store.cards.values()].flatMap((other) => other.problems);
    const answer = this.previews.get(card?.id ?? "");
    const stale = answer !== undefined && answer.stamp !== card?.stamp;

    this.tabs.forEach((element, at) => {
      const text = at === 2 && problems.length ? `Problems (${problems.length})` : TABS[at];
      element.setAttribute("aria-selected", String(TABS[at] === tab));
      redraw(element, text, () => [text]);
    });
    this.stop.hidden = !running && !downloading;
    this.preview.disabled = !card || !connected;
    this.csv.disabled = this.preview.disabled || downloading;
    const state = downloading ? "Downloading…" : running ? `Running ${running.node}…` : stale && "Out of date";
    const facts = [state, !running && describe(answer?.value), !running && card && (card.label || card.id)];
    this.facts.title = facts.filter(Boolean).join(" · ");
    redraw(this.facts, this.facts.title, () => [this.facts.title]);
    this.body.classList.toggle("cf-stale", tab === "Rows" && stale);

    const empty = (text: string) => redraw(this.body, text, () => [h("p", { class: "cf-empty" }, text)]);
    if (tab === "Problems" && problems.length) redraw(this.body, problems, () => this.problemList(problems));
    else if (tab === "Problems")
      empty(connected ? "No problems." : "No problems that can be seen without a connection.");
    else if (!card) empty("The rows and the SQL of the selected node appear here.");
    else if (tab === "SQL") {
      const source = answer && !stale && !answer.failure?.cancelled ? answer : this.compiled;
      const sql = (typeof source?.value === "string" ? source.value : source?.value?.sql) ?? source?.failure?.sql;
      const failure = source?.failure && { ...source.failure, details: null };
      if (sql || failure)
        redraw(this.body, [sql, failure], () => (failure ? this.failed(failure) : [sqlBlock(sql ?? "")]));
      else empty("Compiling…");
    } else if (!connected) empty("Connect to a database to see rows. The SQL needs no connection.");
    else if (answer?.failure?.cancelled && !stale) empty("The query was cancelled.");
    else if (answer?.failure && !stale) redraw(this.body, answer.number, () => this.failed(answer.failure as Failure));
    else if (!store.isSound(card) && !store.status.checking) empty("Mend the marked nodes to see rows.");
    else if (answer?.value) redraw(this.body, answer.number, () => rows(answer.value as Preview));
    else empty(running?.node === card.id ? "Running…" : "Click Preview, or press Ctrl+Enter.");
  }

  private failed({ message, problems, details, sql }: Failure): HTMLElement[] {
    const said = problems.length ? this.problemList(problems) : [h("p", { class: "cf-problem cf-error" }, message)];
    const part = (title: string, content: HTMLElement) => [h("span", { class: "cf-label" }, title), content];
    return [
      ...said,
      ...(details ? part("The database said", h("pre", { class: "cf-sql" }, details)) : []),
      ...(sql ? part("SQL", sqlBlock(sql)) : []),
    ];
  }

  private problemList(problems: Problem[]): HTMLElement[] {
    const distinct = new Map(problems.map((problem) => [problem.where + problem.message, problem]));
    return [...distinct.values()].slice(0, MOST_PROBLEMS).map(({ node, where, message, severity }) => {
      const show = () => node !== null && this.canvas.show(node);
      const place = where && h("button", { type: "button", class: "cf-link", onclick: show }, where);
      return h("p", { class: `cf-problem cf-${severity}` }, place, place ? `: ${message}` : sentence(message));
    });
  }
}

async function settle<T>(answer: Answer<T>, request: Promise<T>): Promise<void> {
  try {
    answer.value = await request;
  } catch (error) {
    answer.failure = error as Failure;
  }
}

function rows(preview: Preview): (HTMLElement | false)[] {
  return [grid(preview), !preview.rows.length && h("p", { class: "cf-empty" }, "No rows.")];
}

function describe(preview: Preview | undefined): string {
  if (!preview) return "";
  const { rows, columns, seconds, limited } = preview;
  const time = seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  return `${limited ? "First " : ""}${count(rows.length, "row")} · ${count(columns.length, "column")} · ${time}`;
}
