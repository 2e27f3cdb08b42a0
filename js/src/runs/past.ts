// The drawer's Runs tab: a heat map of the latest runs, and the log of one.

import { button, clock, count, h, icon, redraw } from "../dom";
import { RUN_STATES, STATES } from "../facts";
import { ICONS } from "../icons";
import type { Store } from "../store";
import type { Failure } from "../types";
import type { LogLine, PastRun, StepStatus } from "./types";
import { capital, duration, joined } from "./words";

const MOST_STEPS = 60;
const MOST_LINES = 500;

/** With a run, its log; without, the history. */
export interface Wanted {
  run?: string;
  node?: string;
}

function mark(status: StepStatus | "stopped" | "interrupted"): HTMLElement {
  const look = STATES[status === "stopped" || status === "interrupted" ? "cancelled" : RUN_STATES[status]];
  return h("span", { class: `cf-state cf-${look.tone}`, role: "img", "aria-label": status }, icon(look.icon));
}

function when(seconds: number): string {
  const moment = new Date(seconds * 1000);
  const isToday = moment.toDateString() === new Date().toDateString();
  return isToday ? clock(seconds) : `${moment.toLocaleDateString()} ${clock(seconds)}`;
}

export class RunsTab {
  readonly element: HTMLElement;
  private readonly back = button("History", () => this.turnTo({ node: this.wanted.node }), ICONS.left);
  private readonly about = h("small", { class: "cf-grow" });
  private readonly filter = h("select", { class: "cf-input", "aria-label": "Step" });
  private readonly body = h("div", { class: "cf-summary-body", tabindex: "0" });
  private wanted: Wanted = {};
  private runs: PastRun[] = [];
  private shown = "";
  private reading = false;

  constructor(private readonly store: Store) {
    const controls = h("div", { class: "cf-line" }, this.back, this.about, this.filter);
    this.element = h("div", { class: "cf-summary cf-runs" }, controls, this.body);
    this.filter.onchange = () => this.turnTo({ ...this.wanted, node: this.filter.value || undefined });
  }

  turnTo(wanted: Wanted): void {
    this.wanted = wanted;
    this.update();
  }

  /** One request at a time, however fast a run's reports come. */
  async update(): Promise<void> {
    const [{ store, filter }, { run, node }] = [this, this.wanted];
    const { progress, status } = store;
    redraw(filter, store.version, () => [
      h("option", { value: "" }, "All steps"),
      ...[...store.cards.values()].map(({ id, label }) => h("option", { value: id }, label || id)),
    ]);
    [filter.value, this.back.hidden] = [node ?? "", run === undefined];
    const live = run !== undefined && run === progress.run?.id && progress.version;
    const question = JSON.stringify([run, node, status.recorded, progress.run?.status, live]);
    if (this.reading || question === this.shown) return;
    [this.reading, this.shown] = [true, question];
    try {
      if (run === undefined) this.drawHistory(await store.kernel.request<PastRun[]>("runs"), node);
      else this.drawLog(await store.kernel.request<LogLine[]>("run_log", { run, node, most: MOST_LINES }), run);
    } catch (error) {
      this.say((error as Failure).message);
    }
    this.reading = false;
    this.update();
  }

  private say(text: string): void {
    redraw(this.body, text, () => [h("p", { class: "cf-empty" }, text)]);
  }

  private drawHistory(runs: PastRun[], only: string | undefined): void {
    const { store } = this;
    this.runs = runs;
    const reports = runs.map((run) => new Map(Object.entries(run.steps)));
    const trouble = new Map<string, { failures: number; longest: number }>();
    for (const [id, [status, seconds]] of reports.flatMap((steps) => [...steps])) {
      const { failures, longest } = trouble.get(id) ?? { failures: 0, longest: 0 };
      trouble.set(id, { failures: failures + Number(status === "failed"), longest: Math.max(longest, seconds ?? 0) });
    }
    const ranked = [...trouble]
      .filter(([id]) => only === undefined || id === only)
      .sort(([, one], [, other]) => other.failures - one.failures || other.longest - one.longest);
    const longest = Math.max(...ranked.map(([, step]) => step.longest), 0.001);
    const failed = runs.filter(({ status }) => status === "failed").length;
    const some = ranked.length > MOST_STEPS && `the ${MOST_STEPS} steps that fail most or take longest`;
    this.about.textContent = runs.length ? joined(count(runs.length, "run"), `${failed} failed`, some) : "";
    const open = (wanted: Wanted, ...content: (Node | string | false)[]) =>
      h("button", { type: "button", title: "Show the log", onclick: () => this.turnTo(wanted) }, ...content);
    const heading = ({ id, started, status, seconds }: PastRun) =>
      h(
        "th",
        {},
        open({ run: id, node: only }, mark(status), when(started)),
        h("small", {}, seconds !== null && duration(seconds)),
      );
    const cell = (run: PastRun, node: string, [status, seconds]: PastRun["steps"][string]) => {
      const made = h(
        "td",
        {},
        open({ run: run.id, node }, mark(status), seconds === null ? status : duration(seconds)),
      );
      const [tone, share] = status === "failed" ? ["error", 0.7] : ["warning", (seconds ?? 0) / longest];
      made.style.background = `color-mix(in srgb, var(--cf-${tone}) ${Math.round(share * 36)}%, transparent)`;
      return made;
    };
    const row = (node: string) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, store.cards.get(node)?.label || node),
        ...runs.map((run, at) => {
          const report = reports[at]?.get(node);
          return report ? cell(run, node, report) : h("td");
        }),
      );
    if (!runs.length) this.say("This flow has not been run yet.");
    else
      redraw(this.body, [runs, only], () => [
        h(
          "table",
          { class: "cf-grid cf-heat", "aria-label": "Run history" },
          h("thead", {}, h("tr", {}, h("th", {}, "Step"), ...runs.map(heading))),
          h("tbody", {}, ...ranked.slice(0, MOST_STEPS).map(([node]) => row(node))),
        ),
      ]);
  }

  private drawLog(lines: LogLine[], run: string): void {
    const past = this.runs.find(({ id }) => id === run);
    const title = past ? `Log of ${when(past.started)}` : "Log of the latest run";
    this.about.textContent = joined(title, lines.length === MOST_LINES && `its last ${MOST_LINES} lines`);
    const row = ({ at, node, status, message, seconds, rows, pass }: LogLine) => {
      const said = joined(
        pass > 0 && `pass ${pass}`,
        rows !== null && count(rows, "row"),
        seconds !== null && duration(seconds),
        message,
      );
      const step = node === null ? "The run" : this.store.cards.get(node)?.label || node;
      return h("tr", {}, ...[clock(at), step, capital(status), said].map((text) => h("td", {}, text)));
    };
    if (!lines.length) this.say("The log has no such lines.");
    else
      redraw(this.body, lines, () => [
        h("table", { class: "cf-grid cf-log", "aria-label": "Log" }, h("tbody", {}, ...lines.map(row))),
      ]);
  }
}
