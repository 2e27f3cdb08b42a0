// Every widget carries its script, so this one is small: it asks the kernel for the designer's, once a page.

import type { AnyModel, RenderProps } from "@anywidget/types";
import { fill, h } from "./dom";
import { watchHealth, whoIsThis } from "./host";
import { Kernel } from "./kernel";
import { evaluate } from "./script";
import type { Failure, Person, Snapshot } from "./types";

type Bundle = typeof import("./start");

/** A hash of the bundle, since notebooks in one page may have different releases. */
declare const BUNDLE: string;

async function open(root: HTMLElement, model: AnyModel, kernel: Kernel, signal: AbortSignal): Promise<void> {
  const [page, key] = [globalThis as unknown as Record<symbol, [Bundle, Person]>, Symbol.for(`cteflow-nb ${BUNDLE}`)];
  const [[script], person] = page[key]
    ? [[], page[key][1]]
    : await Promise.all([kernel.file("bundle", {}), whoIsThis(model)]);
  if (signal.aborted) return;
  const joined = kernel.request<Snapshot>("join", { person }); // the kernel answers while the script is compiled
  page[key] ??= [evaluate("designer", new TextDecoder().decode(script as DataView)), person];
  await page[key][0].start(root, model, kernel, person, joined, signal);
}

function render({ model, el }: RenderProps): () => void {
  const waiting = h(
    "p",
    { class: "cf-empty" },
    "Waiting for the kernel, which may be busy. If it was restarted, run this cell again.",
  );
  const root = h(
    "div",
    { class: "cf-designer tex2jax_ignore mathjax_ignore", tabindex: "-1", "data-jp-suppress-context-menu": true },
    waiting,
  );
  el.append(root);
  const [kernel, life] = [new Kernel(model), new AbortController()];
  watchHealth(model, (health) => health === "gone" && kernel.abandon(), life.signal);
  open(root, model, kernel, life.signal).catch((failure: Failure) => {
    fill(root, h("p", { class: "cf-empty", role: "alert" }, `The flow could not be opened. ${failure.message}`));
    if (failure instanceof Error) throw failure;
  });
  return () => {
    life.abort();
    kernel.close();
  };
}

export default { render };
