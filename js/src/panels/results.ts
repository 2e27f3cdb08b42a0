import type { App } from "../app";
import { columnMenu } from "../commands/columns";
import { button, count, download, fill, h, redraw, sentence } from "../dom";
import { sqlBlock } from "../forms/editor";
import { ICONS } from "../icons";
import { Caveat } from "../runs/caveat";
import { Kept } from "../runs/kept";
import { RunsTab, type Wanted } from "../runs/past";
import type { Store } from "../store";
import type { Card, Failure, Preview, Problem, Size } from "../types";
import { Age } from "./age";
import { Dock } from "./dock";
import { grid } from "./grid";
import { Previews } from "./previews";
import { failed, problemList } from "./problems";
import { ChartTab, ProfileTab } from "./summary";
import { Tabs } from "./tabs";

function slices(ran: string, plain: string): HTMLElement {
  const folded = (title: string, sql: string, open: boolean) =>
    h("details", { open }, h("summary", {}, title), sqlBlock(sql));
  return h(
    "div",
    { class: "cf-slices" },
    folded("The compiled query, which gives all the rows", plain, false),
    folded("The slices of it that ran for this preview", ran, true),
  );
}

/** The rows of the selected step or of the flow's result, their profile and chart, the SQL, the problems and the runs. */
export class Results {
  readonly dock: Dock;
  private readonly store: Store;
  private readonly previews: Previews;
  private readonly caveat: Caveat;
  private readonly kept: Kept;
  private readonly runs: RunsTab;
  private readonly age: Age;
  private readonly summaries: { Profile: ProfileTab; Chart: ChartTab };
  /** The step and stamp for which the user has asked for rows. Without Auto, no other is run. */
  private wanted = "";
  private downloading = false;
  private epoch = -1;
  private autoChosen = false;
  private readonly body = h("div", { class: "cf-result", role: "tabpanel", tabindex: "0", "aria-label": "Result" });
  private readonly facts = h("span", { class: "cf-facts cf-grow", role: "status" });
  private readonly auto = h("input", { type: "checkbox" });
  private readonly tabs = new Tabs(["Rows", "Profile", "Chart", "SQL", "Problems", "Runs"] as const, () => {
    this.wanted = this.question;
    this.dock.toggle(true);
    this.refresh();
  });
  private readonly counter = button(
    "Count",
    () => this.store.command("count", { node: this.card?.id }),
    undefined,
    "Count every row",
  );
  private readonly csv = button("CSV", () => this.download("csv"), ICONS.save, "Download every row as CSV");
  private readonly preview = button("Preview", () => this.show(), ICONS.play, "Show the first 100 rows (Ctrl+Enter)");
  private readonly stop = button("Cancel", () => this.cancel(), ICONS.stop);

  constructor(private readonly app: App) {
    const [{ store }, element] = [app, h("section", { class: "cf-results", "aria-label": "Result" })];
    [this.store, this.previews] = [store, new Previews(store)];
    [this.caveat, this.kept, this.runs] = [new Caveat(store), new Kept(store), new RunsTab(store)];
    this.age = new Age(() => this.renew(), app.signal);
    this.summaries = { Profile: new ProfileTab(store), Chart: new ChartTab(store) };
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
      this.csv,
      this.preview,
      this.dock.arrow,
    );
    fill(
      element,
      header,
      this.kept.element,
      this.caveat.element,
      this.body,
      h("footer", {}, this.facts, this.age.element, this.counter, this.stop, auto),
    );
    for (const type of ["pointerup", "keyup"]) this.dock.element.addEventListener(type, () => this.refresh()); // it may have been resized
    store.watch(() => this.refresh());
  }

  get canDownload(): boolean {
    return !this.preview.disabled && !this.downloading;
  }

  private get card(): Card | undefined {
    const { cards, peek, card, status } = this.store;
    return cards.get(peek ?? "") ?? card ?? cards.get(status.result ?? "");
  }

  private get question(): string {
    return JSON.stringify(this.card && [this.card.id, this.store.factsOf(this.card).stamp]);
  }

  private get summary(): ProfileTab | ChartTab | undefined {
    const { current } = this.tabs;
    return current === "Profile" || current === "Chart" ? this.summaries[current] : undefined;
  }

  /** The step whose rows in the run are shown in place of a preview. */
  private get source(): string | undefined {
    return this.tabs.current === "Rows" ? this.kept.sourceFor(this.card) : undefined;
  }

  /** Show a step's rows: the run's if it holds them, or else a preview. */
  look(node: string): void {
    const card = this.store.cards.get(node);
    if (!card || !this.store.progress.hasRows(node)) {
      this.show(node);
      return;
    }
    this.store.peek = node;
    this.kept.pick(card, node);
    this.tabs.turnTo("Rows");
  }

  showRuns(wanted: Wanted = {}): void {
    this.runs.turnTo(wanted);
    this.tabs.turnTo("Runs");
  }

  /** Preview a step, which need not be the selected one; with `failing`, the rows that fail its checks. */
  async show(node = this.card?.id, failing = false): Promise<void> {
    const { store, tabs } = this;
    if (node === undefined) return;
    store.peek = node;
    // The answer comes after the updates for all that was typed, so the stamp is then that of what will run.
    await store.command("ping");
    this.summary?.forget();
    const card = store.cards.get(node);
    if (card) this.kept.pick(card, null);
    tabs.turnTo(failing || tabs.current === "Problems" || tabs.current === "Runs" ? "Rows" : tabs.current);
    if (card && store.status.connection && !this.summary) await this.previews.run(card, failing);
  }

  async download(format: string): Promise<void> {
    const [{ store }, node] = [this, this.card?.id ?? ""];
    store.flush();
    this.downloading = true;
    this.draw();
    await store.kernel.file("rows", { node, format }).then(
      (parts) => download(node, format, parts),
      (failure: Failure) => failure.cancelled || store.refuse(failure.message),
    );
    this.downloading = false;
    this.draw();
  }

  /** Forget all that was read from the database, and run the step again. */
  private async renew(): Promise<void> {
    const { card, previews } = this;
    const failing = card && previews.of(card)?.failing;
    await this.store.command("refresh");
    await this.show(card?.id, failing);
  }

  private cancel(): void {
    this.store.kernel.tell("cancel", { commands: ["preview", "rows", "profile", "chart"] });
    if (this.store.status.counting === "exact") this.store.kernel.tell("stop_counting");
  }

  private refresh(): void {
    const { card, store, previews, summary } = this;
    const { connection, checking, epoch } = store.status;
    // A click should not start a query on a shared server unless the user has asked for that.
    if (epoch !== this.epoch && !this.autoChosen) this.auto.checked = Boolean(connection?.embedded);
    this.epoch = epoch;
    this.draw();
    if (!this.dock.isOpen || store.health !== "well") return;
    if (this.tabs.current === "Runs") this.runs.update();
    if (!card || this.tabs.current === "Runs" || this.source !== undefined) return;
    const recalled = connection && !summary && previews.recall(card);
    if (checking) return;
    if (this.tabs.current === "SQL") previews.compile(card);
    if (!connection || !store.factsOf(card).sound) return;
    if (summary?.element.isConnected) summary.show(card);
    else if (recalled && this.auto.checked && !previews.has(card) && !this.app.running.isBusy) previews.run(card);
    this.drawBars();
  }

  private problems(): Problem[] {
    return [...this.store.cards.values()].flatMap((card) => {
      const { join, failing } = this.store.sizeOf(card) ?? {};
      if (!join && !failing) return card.problems;
      const found = [
        ...(join?.findings ?? []).flatMap(({ message, grave }) => (grave ? message : [])),
        ...(failing ? [`${count(failing, "row")} failed.`] : []),
      ];
      const place = { node: card.id, where: card.label || card.id, field: null, item: null, part: null };
      return [...card.problems, ...found.map((message): Problem => ({ ...place, message, severity: "warning" }))];
    });
  }

  private drawBars(): void {
    const { card, store, previews, downloading, summary } = this;
    const { source } = this;
    const previewed = !summary && source === undefined && this.tabs.current !== "Runs";
    const [answer, size] = [card && previewed ? previews.of(card) : undefined, card && store.sizeOf(card)];
    const [running, stale] = [store.previews.running, Boolean(card && answer && !previews.isFresh(card))];
    const counting = store.status.counting === "exact";
    this.stop.hidden = running === null && !downloading && !counting && !summary?.busy;
    this.preview.disabled = !card || !store.status.connection || store.health === "gone";
    this.csv.disabled = !this.canDownload || source !== undefined;
    this.counter.hidden =
      !answer?.value?.limited || stale || size?.estimated === false || store.status.counting !== null;
    const state = downloading
      ? "Downloading…"
      : running !== null
        ? `Running ${running}…`
        : counting
          ? "Counting…"
          : stale && "Out of date";
    const total = answer?.failing ? size && { ...size, rows: size.failing ?? 0 } : size;
    const rows = answer?.value && describe(answer.value, stale || size?.orMore ? undefined : total, answer.failing);
    this.facts.title = [state, running === null && rows, running === null && card && (card.label || card.id)]
      .filter(Boolean)
      .join(" · ");
    if (source !== undefined) this.facts.title = this.kept.describe(source);
    redraw(this.facts, this.facts.title, () => [this.facts.title]);
    this.age.show(store.status.connection ? answer?.since : undefined);
    this.body.classList.toggle("cf-stale", this.tabs.current === "Rows" && stale);
  }

  private draw(): void {
    const [{ card, store, previews, summary, body }, { canvas }, tab] = [this, this.app, this.tabs.current];
    const [connected, problems] = [Boolean(store.status.connection), this.problems()];
    const [own, answer] = [card && store.factsOf(card), card && previews.of(card)];
    const failure = card && previews.isFresh(card) ? answer?.failure : undefined;
    const empty = (text: string) => redraw(body, text, () => [h("p", { class: "cf-empty" }, text)]);
    this.tabs.retitle("Problems", problems.length ? `Problems (${problems.length})` : "Problems");
    const { source } = this;
    const kept = source !== undefined && this.dock.isOpen && this.kept.read(source);
    this.caveat.show(tab === "Rows" && source === undefined && answer?.value ? card?.id : undefined);
    this.kept.draw(tab === "Rows" ? card : undefined);
    this.drawBars();

    if (tab === "Runs") redraw(body, tab, () => [this.runs.element]);
    else if (kept) {
      const { question, value, failure } = kept;
      if (value) redraw(body, question, () => this.rows(source, value));
      else empty(failure ? sentence(failure.message) : "Reading the run's rows…");
    } else if (tab === "Problems" && problems.length) redraw(body, problems, () => problemList(problems, canvas));
    else if (tab === "Problems")
      empty(connected ? "No problems." : "No problems that can be seen without a connection.");
    else if (!card) empty("The rows and the SQL of the selected step appear here.");
    else if (own?.idle) empty(`No rows, since ${store.describe(`n:${own.idle}`).name} is disabled.`);
    else if (tab === "SQL") {
      const { sql, plain, failure } = previews.sqlOf(card);
      if (sql && plain) redraw(body, [sql, plain], () => [slices(sql, plain)]);
      else if (sql || failure)
        redraw(body, [sql, failure], () => (failure ? failed(failure, canvas) : [sqlBlock(sql ?? "")]));
      else empty("Compiling…");
    } else if (!connected) empty("Connect to a database to see rows. The SQL needs no connection.");
    else if (failure && !summary) {
      if (failure.cancelled) empty("The query was cancelled.");
      else redraw(body, answer?.number, () => failed(failure, canvas));
    } else if (!own?.sound && !store.status.checking) empty("Mend the marked steps to see rows.");
    else if (summary && (this.auto.checked || this.wanted === this.question))
      redraw(body, tab, () => [summary.element]);
    else if (answer?.value && !summary) redraw(body, answer.number, () => this.rows(card.id, answer.value as Preview));
    else empty(store.previews.running === card.id ? "Running…" : "Click Preview, or press Ctrl+Enter.");
  }

  private rows(node: string, preview: Pick<Preview, "columns" | "rows">): (HTMLElement | false)[] {
    const table = grid(preview, (name, at) => columnMenu(this.app, node, name, at));
    return [table, !preview.rows.length && h("p", { class: "cf-empty" }, "No rows.")];
  }
}

function describe({ rows, columns, seconds, limited }: Preview, size: Size | undefined, failing: boolean): string {
  const time = seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  const total = limited && size && size.rows >= rows.length ? size : undefined;
  const all = `${total?.estimated ? "about " : ""}${count(total?.rows ?? rows.length, failing ? "failing row" : "row")}`;
  const shown =
    !limited || total?.rows === rows.length ? all : total ? `First ${rows.length} of ${all}` : `First ${all}`;
  return `${shown} · ${count(columns.length, "column")} · ${time}`;
}
