// What the user can ask of runs.

import type { App } from "../app";
import type { Action } from "../commands/actions";
import { ICONS } from "../icons";
import { isEnd, pickEarlier, syncDependencies } from "./ordering";

export function onRuns(app: App) {
  const { store, running, canvas } = app;
  const { progress } = store;
  const canRun = () => running.canStart && Boolean(store.status.connection);
  const chosen = () => [
    ...store.ids.nodes,
    ...store.ids.containers.flatMap((id) => store.membersOf(id).map((m) => m.id)),
  ];
  const part = (name: "only" | "start" | "section", least = 1) => ({
    can: () => canRun() && chosen().length >= least,
    run: () => running.start({ [name]: chosen() }),
  });
  const report = () => progress.groups.get(store.container?.id ?? "");
  const failed = () => report()?.failed ?? [];
  const group = (which: "group" | "onward" | "failed") => ({
    can: () => canRun() && Boolean(store.container?.execution) && (which !== "failed" || report()?.status === "failed"),
    run: () => store.container && running.start({ container: store.container.id, which }),
  });
  const isRunning = () => progress.run?.status === "running";
  return {
    run: { name: "Run all", keys: ["R"], icon: ICONS.play, can: canRun, run: () => running.start() },
    runSelected: { name: "Run selected", keys: ["Shift+R"], ...part("only") },
    runOnward: { name: "Run from here", ...part("start") },
    runSection: { name: "Run section", ...part("section", 2) },
    simulate: { name: "Simulate", can: () => running.canStart, run: () => running.start({}, true) },
    runGroup: { name: "Run group", icon: ICONS.play, ...group("group") },
    runGroupOnward: { name: "Run group and what follows", ...group("onward") },
    retryGroup: { name: "Retry from the failure", ...group("failed") },
    showFailure: {
      name: "Go to the failure",
      can: () => failed().length > 0,
      run: () => canvas.show([`n:${failed()[0]}`], true),
    },
    pause: {
      name: "Pause or resume the run",
      keys: ["P"],
      can: () => running.canResume || (isRunning() && !progress.run?.stopping),
      run: () => (isRunning() ? running.steer("pause") : running.resume()),
    },
    stop: {
      name: "Stop the run",
      keys: ["Shift+P"],
      can: () => (isRunning() && progress.run?.stopping !== "stopped") || progress.run?.status === "paused",
      run: () => running.steer("stop"),
    },
    breakpoint: {
      name: "Set or clear a breakpoint",
      keys: ["B"],
      icon: ICONS.breakpoint,
      can: () => store.editable && store.ids.nodes.length > 0,
      run: () => store.command("toggle_breakpoints", { nodes: store.ids.nodes }),
    },
    runAfter: {
      name: "Run after…",
      keys: ["O"],
      can: () => store.editable && isEnd(store, store.only),
      run: () => store.only && pickEarlier(app, store.only),
    },
    sync: { name: "Sync dependencies…", can: () => store.editable, run: () => syncDependencies(app) },
    runs: { name: "Run history", icon: ICONS.history, run: () => app.results.showRuns() },
  } satisfies Record<string, Action>;
}
