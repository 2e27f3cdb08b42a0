// The Run button, and the bar that tells of the open run and steers it.

import type { App } from "../app";
import { button, count, h, icon, iconButton, redraw, sentence } from "../dom";
import { RUN_STATES, STATES } from "../facts";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";
import type { Run } from "./types";
import { capital, duration, joined } from "./words";

const MOST_NAMED = 3;

export function runButton({ store, actions, menus, root }: App): HTMLElement {
  const all = button("Run", actions.run.run, ICONS.play);
  const more = iconButton("Ways to run", ICONS.down, () => menu(root, "Run", menus.run(), under(all)));
  more.classList.remove("cf-plain");
  more.ariaHasPopup = "menu";
  store.watch(() => {
    [all.disabled, more.disabled] = [!actions.run.can(), store.health === "gone"];
    all.title = store.status.connection ? "Run the flow step by step (R)" : "Connect to a database to run the flow";
  });
  return h("div", { class: "cf-split" }, all, more);
}

function headline({ status, stopping, simulated }: Run): string {
  if (stopping) return stopping === "paused" ? "Pausing" : "Stopping";
  return simulated ? (status === "running" ? "Simulating" : `Simulation ${status}`) : capital(status);
}

export function runBar({ store, running, canvas, actions, results }: App): HTMLElement {
  const { progress } = store;
  const [state, words] = [h("span", { class: "cf-line", role: "status" }), h("span", { class: "cf-grow" })];
  const pause = button("Pause", () => running.steer("pause"), ICONS.pause, "Let the steps under way end, and wait (P)");
  const resume = button("Resume", () => running.resume(), ICONS.play, "Run what failed, waits or was edited (P)");
  const stop = button("Stop", actions.stop.run, ICONS.stop, "Let the steps under way end, and start no other");
  const cancel = button("Cancel now", () => running.steer("cancel"), ICONS.error, "Interrupt the steps under way");
  const log = button("Log", () => results.showRuns({ run: progress.run?.id }));
  const close = iconButton("Close the run and drop its rows", ICONS.close, () => running.steer("close"));
  resume.classList.add("cf-primary");
  const element = h(
    "div",
    { role: "group", "aria-label": "The run" },
    state,
    words,
    pause,
    resume,
    stop,
    cancel,
    log,
    close,
  );
  const link = (id: string) =>
    h(
      "button",
      { type: "button", class: "cf-link", onclick: () => canvas.show([`n:${id}`], true) },
      store.describe(`n:${id}`).name,
    );

  store.watch(() => {
    const { run } = progress;
    element.hidden = !run || store.health === "gone";
    if (!run) return;
    const look = STATES[RUN_STATES[run.status === "stopped" ? "cancelled" : run.status]];
    const [isRunning, failed] = [run.status === "running", progress.with("failed")];
    const held = run.status === "paused" ? progress.with("paused") : [];
    const [named, skipped] = [held.length ? held : failed, progress.with("skipped").length];
    const tally = joined(
      `${progress.with("done").length.toLocaleString("en")} of ${count(progress.steps.size, "step")} done`,
      skipped > 0 && `${skipped} skipped`,
      run.seconds !== null && !run.simulated && duration(run.seconds),
      !run.writes && !run.simulated && "without writing",
      !failed.length && run.error && sentence(run.error),
    );
    element.className = `cf-notice cf-runbar cf-${look.tone}`;
    redraw(state, headline(run), () => [h("span", { class: "cf-state" }, icon(look.icon)), h("b", {}, headline(run))]);
    redraw(words, [named.slice(0, MOST_NAMED), tally, store.version], () => [
      named.length > 0 && (held.length ? "before " : run.status === "failed" ? "at " : "with an error at "),
      ...named.slice(0, MOST_NAMED).flatMap((id) => [link(id), " · "]),
      tally,
    ]);
    [pause.hidden, pause.disabled] = [!isRunning, run.stopping !== null];
    [resume.hidden, resume.disabled] = [isRunning || !progress.isUnfinished, !running.canResume];
    [stop.hidden, stop.disabled] = [!isRunning && run.status !== "paused", !actions.stop.can()];
    [cancel.hidden, close.hidden] = [!isRunning, isRunning];
  });
  return element;
}
