// The Write button. It shows the tables, the modes and the SQL first, and writes only what it has shown.

import type { App } from "../app";
import { button, fill, h, redraw } from "../dom";
import { sqlBlock } from "../forms/editor";
import { ICONS } from "../icons";
import { popover } from "../overlays/popover";
import type { Failure, Plan } from "../types";
import { failed, problemList } from "./problems";
import { schedule } from "./schedule";
import { Tabs } from "./tabs";

export function writing(app: App): HTMLElement {
  const { store, root, canvas } = app;
  const which = h("select", { class: "cf-input", "aria-label": "Outputs to write" });
  const [about, outcome] = [h("div", { class: "cf-stack" }), h("div", { class: "cf-problems", role: "status" })];
  let [plan, asked, running] = [undefined as Plan | undefined, "", false];
  const node = () => which.value || null;
  const refusal = (failure: Failure) => failed({ ...failure, sql: undefined, details: undefined }, canvas);

  async function write(dry: boolean): Promise<void> {
    running = true;
    fill(outcome, h("small", {}, dry ? "Trying…" : "Writing…"));
    refresh();
    cancel.focus();
    const said = await store.ask<string[]>("write", { node: node(), dry_run: dry, seen: plan?.seen }).then(
      ([heading, ...tables]) => [h("b", {}, heading), ...tables.map((table) => h("small", {}, table))],
      (failure: Failure) =>
        failure.cancelled ? [h("b", {}, `Cancelled. ${failure.remains ?? ""}`)] : refusal(failure),
    );
    running = false;
    fill(outcome, ...said);
    if (!panel.isOpen) app.toast.say(said[0]?.textContent ?? "");
    const focused = document.activeElement === cancel;
    refresh();
    if (focused) now.focus();
  }

  async function readPlan(question: string): Promise<void> {
    [plan, asked] = [undefined, question];
    const answer = await store.ask<Plan>("plan", { node: node() }).catch((failure: Failure) => failure);
    if (question !== asked) return;
    if ("targets" in answer) {
      plan = answer;
      const folded = (title: string, sql: string, open: boolean) =>
        h("details", { open }, h("summary", {}, title), sqlBlock(sql));
      const targets = plan.targets.flatMap(({ table, mode, words, query }, _, all) => [
        h("div", {}, h("b", {}, table), ` · ${mode}`, h("br", {}), h("small", {}, words)),
        folded("Its query", query, all.length === 1),
      ]);
      const how = plan.atomic ? "in one transaction" : "one table at a time, with no transaction";
      const place = h("small", {}, `On ${store.status.connection?.title}, ${how}:`);
      fill(
        about,
        place,
        ...targets,
        ...problemList(plan.warnings, canvas),
        folded("All the SQL that will run", plan.sql, false),
      );
    } else fill(about, ...refusal(answer));
    refresh();
  }

  const confirm = button("Write now", () => write(false));
  confirm.classList.add("cf-primary");
  const dryRun = button(
    "Dry run",
    () => write(true),
    undefined,
    "Test the write and count its rows, and change no table",
  );
  const cancel = button("Cancel", () => store.kernel.tell("cancel", { commands: ["write"] }), ICONS.stop);
  const buttons = h("div", { class: "cf-line" }, confirm, dryRun, cancel);
  const verdict = h("div", { class: "cf-stack cf-verdict" }, buttons, outcome);
  const now = h("div", { class: "cf-stack cf-plan", role: "tabpanel", tabindex: "-1" }, which, about, verdict);
  const later = schedule(app);
  const tabs = new Tabs(["Now", "On a schedule"] as const, refresh);
  const opener = button("Write", () => store.flush(), ICONS.table, "Write the flow's tables, now or on a schedule");
  const panel = popover(root, opener, "Write", tabs.element, now, later.element);

  function refresh(): void {
    opener.disabled = store.health === "gone";
    if (!panel.isOpen) return;
    [now.hidden, later.element.hidden] = [tabs.current !== "Now", tabs.current === "Now"];
    if (now.hidden) later.update();
    else if (!running) {
      const outputs = [...store.cards.values()].filter((card) => store.typeOf(card).writes);
      const options = outputs.map(({ id, label }) => [id, label || id]);
      redraw(which, options, () =>
        [["", "All enabled outputs"], ...options].map(([value, name]) => h("option", { value }, name)),
      );
      which.hidden = outputs.length < 2;
      const question = JSON.stringify([node(), store.version, store.status.epoch]);
      if (question !== asked) readPlan(question);
    }
    confirm.disabled = dryRun.disabled = running || !plan;
    [which.disabled, cancel.hidden] = [running, !running];
  }

  which.onchange = refresh;
  panel.onToggle = () => {
    if (panel.isOpen && !running) {
      asked = "";
      later.forget();
      fill(outcome);
      fill(about, h("small", {}, "Planning…"));
    }
    refresh();
  };
  store.watch(refresh);
  return panel.element;
}
