import type { AnyModel } from "@anywidget/types";
import { App } from "./app";
import { h } from "./dom";
import { watchHealth } from "./host";
import type { Kernel } from "./kernel";
import { Store } from "./store";
import type { Person, Snapshot } from "./types";

const HEARTBEAT_MS = 10_000;

export async function start(
  root: HTMLElement,
  model: AnyModel,
  kernel: Kernel,
  person: Person,
  joined: Promise<Snapshot>,
  signal: AbortSignal,
): Promise<void> {
  let store: Store | undefined;
  watchHealth(model, (health) => store?.setHealth(health), signal);
  const snapshot = await joined;
  if (signal.aborted) return;
  store = new Store(kernel, person, snapshot);
  new App(root, store, snapshot.viewport, signal);

  root.append(h("style", {}, `.${snapshot.still} { display: none }`));

  const beat = () => store.status.people.length > 1 && store.health === "well" && kernel.tell("here", { person });
  const heartbeat = setInterval(beat, HEARTBEAT_MS);
  const leave = () => {
    store.flush();
    kernel.tell("leave");
  };
  window.addEventListener("pagehide", leave, { signal });
  window.addEventListener("pageshow", ({ persisted }) => persisted && store.setHealth(store.health), { signal });
  signal.addEventListener("abort", () => {
    clearInterval(heartbeat);
    store.flush();
  });
}
