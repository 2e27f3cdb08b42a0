import type { App } from "../app";
import { button, count, download, fill, h, redraw } from "../dom";
import { sqlBlock } from "../forms/editor";
import { ICONS } from "../icons";
import type { Store } from "../store";
import type { Card, Failure, Preview, Size } from "../types";
import { Dock } from "./dock";
import { grid } from "./grid";
import { failed, problemList } from "./problems";
import { Tabs } from "./tabs";

const MOST_KEPT = 20;

/** What the kernel said of a node as it was at `stamp`. */
interface Answer<T> {
  number: number;
  stamp: number;
  value?: T;
  failure?: Failure;
}

/** The rows, the SQL and the problems of the selected node, or of the flow's result. */
export class Results {
  readonly dock: Dock;
  private readonly store: Store;
  private readonly previews = new Map<string, Answer<Preview>>();
  private compiled: (Answer<string> & { node: string }) | undefined;
  private running: { node: string; answer: Answer<Preview> } | undefined;
  private working: "Downloading…" | "Counting…" | undefined;
  private asked = 0;
  private epoch = -1;
  private autoChosen = false;
  private readonly body = h("div", { class: "cf-result", role: "tabpanel", tabindex: "0", "aria-label": "Result" });
  private readonly facts = h("span", { class: "cf-facts cf-grow", role: "status" });
  private readonly auto = h("input", { type: "checkbox" });
  private readonly tabs = new Tabs(["Rows", "SQL", "Problems"] as const, () => {
    this.dock.toggle(true);
    this.refresh();
  });
  private readonly counter = button("Count", () => this.count(), undefined, "Count every row");
  private readonly csv = button("CSV", () => this.download(), ICONS.save, "Download every row as CSV");
  private readonly preview = button(
    "Preview",
    () => this.show(this.card?.id),
    ICONS.play,
    "Show the first 100 rows (Ctrl+Enter)",
  );
  private readonly stop = button("Cancel", () => this.cancel(), ICONS.stop);

  constructor(private readonly app: App) {
    const element = h("section", { class: "cf-results", "aria-label": "Result" });
    this.store = app.store;
    this.dock = new Dock("result drawer", "bottom", element);
    this.dock.onToggle = () => this.refresh();
    this.preview.classList.add("cf-primary");
    this.auto.onchange = () => {
      this.autoChosen = true;
      this.refresh();
    };
    const auto = h(
      "label",
      { class: "cf-line", title: "Preview each step as it is selected or changed" },
      this.auto,
      "Auto",
    );
    const header = h(
      "header",
      {},
      this.tabs.element,
      h("span", { class: "cf-grow" }),
      auto,
      this.csv,
      this.stop,
      this.preview,
      this.dock.arrow,
    );
    fill(element, header, this.body, h("footer", {}, this.facts, this.counter));
    this.store.watch(() => this.refresh());
  }

  private get card(): Card | undefined {
    const { cards, peek, card, status } = this.store;
    return cards.get(peek ?? "") ?? card ?? cards.get(status.result ?? "");
  }

  /** Preview a node, which need not be the selected one. */
  async show(node = this.card?.id): Promise<void> {
    if (node === undefined) return;
    this.store.peek = node;
    this.tabs.turnTo(this.tabs.current === "SQL" ? "SQL" : "Rows");
    // The answer comes after the updates for all that was typed, so the stamp is then that of what will run.
    await this.store.command("ping");
    const card = this.store.cards.get(node);
    if (card && this.store.status.connection) await this.start(card);
  }

  private cancel(): void {
    this.store.kernel.tell("cancel", { commands: ["preview", "csv", "count"] });
  }

  private async start(card: Card): Promise<void> {
    const [{ store }, node, { stamp }] = [this, card.id, this.store.factsOf(card)];
    const answer: Answer<Preview> = { number: ++this.asked, stamp };
    this.running = { node, answer };
    store.previews.running = node;
    store.changed();
    await settle(answer, this.store.kernel.request<Preview>("preview", { node }));
    if (this.running?.answer !== answer) return; // a newer preview has taken its place
    this.running = undefined;
    this.previews.delete(node);
    this.previews.set(node, answer);
    if (this.previews.size > MOST_KEPT) this.previews.delete([...this.previews.keys()][0] ?? "");
    store.previews.running = null;
    if (answer.failure && !answer.failure.cancelled) store.previews.failed.set(node, stamp);
    else store.previews.failed.delete(node);
    if (answer.value?.limited && !this.working) store.kernel.tell("count", { node, quick: true });
    store.changed();
  }

  private download(): Promise<void> {
    const node = this.card?.id ?? "";
    return this.work("Downloading…", async () => download(node, "csv", await this.store.kernel.file("csv", { node })));
  }

  private count(): Promise<void> {
    return this.work("Counting…", () => this.store.kernel.request("count", { node: this.card?.id, quick: false }));
  }

  private async work(words: Results["working"], task: () => Promise<void>): Promise<void> {
    this.store.flush();
    this.working = words;
    this.draw();
    await task().catch((failure: Failure) => failure.cancelled || this.store.refuse(failure.message));
    this.working = undefined;
    this.draw();
  }

  private refresh(): void {
    const { card, store, running } = this;
    const { connection, checking, epoch } = store.status;
    // A click should not start a query on a shared server unless the user has asked for that.
    if (epoch !== this.epoch && !this.autoChosen) this.auto.checked = Boolean(connection?.embedded);
    this.epoch = epoch;
    if (card && !checking && this.dock.isOpen && store.health === "well") {
      const { stamp, sound } = store.factsOf(card);
      const latest = running?.node === card.id ? running.answer : this.previews.get(card.id);
      if (this.auto.checked && connection && latest?.stamp !== stamp && sound) this.start(card);
      if (this.tabs.current === "SQL" && this.previews.get(card.id)?.stamp !== stamp) this.compile(card.id, stamp);
    }
    this.draw();
  }

  private async compile(node: string, stamp: number): Promise<void> {
    if (this.compiled?.node === node && this.compiled.stamp === stamp) return;
    const answer = { number: ++this.asked, stamp, node };
    this.compiled = answer;
    await settle(answer, this.store.kernel.request<string>("sql", { node }));
    this.draw();
  }

  private draw(): void {
    const [{ card, store, running, working }, { canvas }, tab] = [this, this.app, this.tabs.current];
    const [own, size] = [card && store.factsOf(card), card && store.sizeOf(card)];
    const connected = Boolean(store.status.connection);
    const problems = [...store.cards.values()].flatMap((other) => other.problems);
    const answer = this.previews.get(card?.id ?? "");
    const stale = answer !== undefined && answer.stamp !== own?.stamp;

    this.tabs.retitle("Problems", problems.length ? `Problems (${problems.length})` : "Problems");
    this.stop.hidden = !running && !working;
    this.preview.disabled = !card || !connected || store.health === "gone";
    this.csv.disabled = this.preview.disabled || Boolean(working);
    this.counter.hidden = !answer?.value?.limited || stale || Boolean(size) || this.csv.disabled;
    const state = working ?? (running ? `Running ${running.node}…` : stale && "Out of date");
    const facts = [
      state,
      !running && describe(answer?.value, stale ? undefined : size),
      !running && card && (card.label || card.id),
    ];
    this.facts.title = facts.filter(Boolean).join(" · ");
    redraw(this.facts, this.facts.title, () => [this.facts.title]);
    this.body.classList.toggle("cf-stale", tab === "Rows" && stale);

    const empty = (text: string) => redraw(this.body, text, () => [h("p", { class: "cf-empty" }, text)]);
    if (tab === "Problems" && problems.length) redraw(this.body, problems, () => problemList(problems, canvas));
    else if (tab === "Problems")
      empty(connected ? "No problems." : "No problems that can be seen without a connection.");
    else if (!card) empty("The rows and the SQL of the selected step appear here.");
    else if (own?.idle) empty(`No rows, since ${store.describe(`n:${own.idle}`).name} is disabled.`);
    else if (tab === "SQL") {
      const source = answer && !stale && !answer.failure?.cancelled ? answer : this.compiled;
      const sql = (typeof source?.value === "string" ? source.value : source?.value?.sql) ?? source?.failure?.sql;
      const failure = source?.failure && { ...source.failure, details: null };
      if (sql || failure)
        redraw(this.body, [sql, failure], () => (failure ? failed(failure, canvas) : [sqlBlock(sql ?? "")]));
      else empty("Compiling…");
    } else if (!connected) empty("Connect to a database to see rows. The SQL needs no connection.");
    else if (answer?.failure?.cancelled && !stale) empty("The query was cancelled.");
    else if (answer?.failure && !stale)
      redraw(this.body, answer.number, () => failed(answer.failure as Failure, canvas));
    else if (!own?.sound && !store.status.checking) empty("Mend the marked steps to see rows.");
    else if (answer?.value) redraw(this.body, answer.number, () => rows(answer.value as Preview));
    else empty(running?.node === card.id ? "Running…" : "Click Preview, or press Ctrl+Enter.");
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

function describe(preview: Preview | undefined, size: Size | undefined): string {
  if (!preview) return "";
  const { rows, columns, seconds, limited } = preview;
  const time = seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  const all = count(size?.rows ?? rows.length, "row");
  const shown = !limited || size?.rows === rows.length ? all : size ? `First ${rows.length} of ${all}` : `First ${all}`;
  return `${shown} · ${count(columns.length, "column")} · ${time}`;
}
