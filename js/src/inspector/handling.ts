// A step's Run tab: how its runs have gone, and how a run treats it.

import type { App } from "../app";
import { button, h, redraw } from "../dom";
import { ICONS } from "../icons";
import { failed } from "../panels/problems";
import type { Handling } from "../runs/types";
import { capital, duration } from "../runs/words";
import type { Card } from "../types";
import { checkbox, conditions, labelled, orderings } from "./sequence";

const USUAL: Handling = {
  breakpoint: false,
  on_error: "stop",
  retries: 0,
  retry_seconds: 1,
  conditions: [],
  go_to: "",
};

/** Why the open run failed at a step, or what it has to say of it. The error stays while the step is being mended. */
export function verdict(element: HTMLElement, { store, canvas }: App, { id }: Card): void {
  const { status, error, message } = store.progress.steps.get(id) ?? {};
  const edited = store.progress.isEdited(id);
  redraw(element, [status, error, message, edited], () => {
    if (status === "paused") return [h("small", {}, "The run is paused before this step.")];
    if (status !== "failed" || !error) return [message && !edited && h("small", {}, `In the run: ${message}`)];
    const title = edited ? "It failed before it was edited. Resume runs it again." : "It failed in the run:";
    return [h("small", {}, title), ...failed({ ...error, sql: null, details: null }, canvas)];
  });
}

function statistics(element: HTMLElement, { store, results }: App, node: string): void {
  const past = store.progress.statistics.get(node);
  const time = (seconds: number | null) => (seconds === null ? "none" : duration(seconds));
  redraw(element, past, () => {
    if (!past) return [h("small", {}, "It has not been run yet.")];
    const facts = {
      "Last run": capital(past.status),
      "Last time": time(past.seconds) + (past.slow ? ", unusually slow" : ""),
      Runs: past.failures ? `${past.count}, of which ${past.failures} failed` : `${past.count}`,
      Mean: time(past.mean),
      p95: time(past.p95),
    };
    return [
      h(
        "dl",
        { class: "cf-figures" },
        ...Object.entries(facts).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
      ),
      past.error && h("p", { class: "cf-problem cf-error" }, `Last error: ${past.error}`),
      past.warning && h("p", { class: "cf-problem cf-warning" }, `Last warning: ${past.warning}`),
      h(
        "div",
        {},
        button("History and log", () => results.showRuns({ node }), ICONS.history),
      ),
    ];
  });
}

export function handling(app: App, node: string): { parts: HTMLElement[]; update(card: Card): void } {
  const { store } = app;
  let shown = "";
  const set = async (changes: Partial<Record<keyof Handling, unknown>>) => {
    if ((await store.command("set_handling", { node, changes })) !== undefined) return;
    shown = ""; // so that the refused value is taken back
    store.changed();
  };
  const number = (name: "retries" | "retry_seconds", label: string, step: string) => {
    const box = h("input", { class: "cf-input", type: "number", min: "0", step, "aria-label": label });
    box.onchange = () => set({ [name]: box.value === "" ? USUAL[name] : box.valueAsNumber });
    return box;
  };
  const [pausing, showBreakpoint] = checkbox(store, "Pause before this step", (on) => set({ breakpoint: on }));
  const onError = h(
    "select",
    { class: "cf-input", "aria-label": "If it fails" },
    h("option", { value: "stop" }, "Stop the run"),
    h("option", { value: "continue" }, "Continue with the other steps"),
  );
  const [retries, wait] = [number("retries", "Retries", "1"), number("retry_seconds", "Seconds between", "any")];
  const goTo = h("select", { class: "cf-input", "aria-label": "Otherwise" });
  onError.onchange = () => set({ on_error: onError.value });
  goTo.onchange = () => set({ go_to: goTo.value });
  const checks = conditions(store, (rows) => store.edit("set_handling", { node, changes: { conditions: rows } }));
  const [order, otherwise] = [orderings(app, `n:${node}`), labelled("Otherwise", goTo)];
  const past = h("section", { class: "cf-stack", "aria-label": "Statistics" });
  const form = h(
    "fieldset",
    { class: "cf-form", disabled: !store.editable },
    pausing,
    labelled("If it fails", onError),
    h("div", { class: "cf-line" }, labelled("Retries", retries), labelled("Seconds between", wait)),
    labelled("Run only if", checks.element),
    otherwise,
    order.element,
  );
  let asked = -1;

  async function readLater(): Promise<void> {
    asked = store.version;
    const later = await store.kernel.request<string[]>("later_steps", { node }).catch(() => []);
    const now = store.cards.get(node)?.handling?.go_to ?? "";
    const options = [...new Set([...later, now])]
      .filter(Boolean)
      .map((id) => [id, `Go to ${store.cards.get(id)?.label || id}`]);
    redraw(goTo, options, () => [["", "Skip it"], ...options].map(([value, name]) => h("option", { value }, name)));
    goTo.value = now;
  }

  return {
    parts: [past, form],
    update(card) {
      const now = card.handling ?? USUAL;
      statistics(past, app, node);
      order.update();
      showBreakpoint(now.breakpoint);
      otherwise.hidden = !now.conditions.length && !now.go_to;
      if (!otherwise.hidden && (asked !== store.version || !shown)) readLater();
      if (shown === JSON.stringify(now)) return;
      shown = JSON.stringify(now);
      onError.value = now.on_error;
      for (const [box, value] of [
        [retries, now.retries],
        [wait, now.retry_seconds],
      ] as const)
        if (box !== document.activeElement || store.refusal) box.value = `${value}`;
      checks.update(now.conditions);
    },
  };
}
