import type { AnyModel, RenderProps } from "@anywidget/types";
import { App } from "./app";
import { fill, h } from "./dom";
import { watchHealth, whoIsThis } from "./host";
import { Kernel } from "./kernel";
import { Store } from "./store";
import type { Failure, Snapshot } from "./types";

const HEARTBEAT_MS = 10_000;

async function start(root: HTMLElement, model: AnyModel, kernel: Kernel, signal: AbortSignal): Promise<void> {
  let store: Store | undefined;
  watchHealth(
    model,
    (health) => {
      if (health === "gone") kernel.abandon();
      store?.setHealth(health);
    },
    signal,
  );
  const person = await whoIsThis(model);
  if (signal.aborted) return;
  const snapshot = await kernel.request<Snapshot>("join", { person });
  if (signal.aborted) return;
  store = new Store(kernel, person, snapshot);
  new App(root, store, snapshot.viewport, signal);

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

function render({ model, el }: RenderProps): () => void {
  const waiting = h("p", { class: "cf-empty" }, "Waiting for the kernel. If it was restarted, run this cell again.");
  const root = h(
    "div",
    { class: "cf-designer tex2jax_ignore mathjax_ignore", tabindex: "-1", "data-jp-suppress-context-menu": true },
    waiting,
  );
  el.append(root);
  const [kernel, life] = [new Kernel(model), new AbortController()];
  start(root, model, kernel, life.signal).catch((failure: Failure) => {
    fill(root, h("p", { class: "cf-empty", role: "alert" }, `The flow could not be opened. ${failure.message}`));
    if (failure instanceof Error) throw failure;
  });
  return () => {
    life.abort();
    kernel.close();
  };
}

export default { render };
