// Every widget carries its script, so this one is small: it asks the kernel for the designer's, once a page.

import type { AnyModel, RenderProps } from "@anywidget/types";
import { fill, h } from "./dom";
import { Kernel } from "./kernel";
import type { Failure } from "./types";

type Bundle = typeof import("./start");

/** A hash of the bundle, since notebooks in one page may have different releases. */
declare const BUNDLE: string;

async function open(root: HTMLElement, model: AnyModel, kernel: Kernel, signal: AbortSignal): Promise<void> {
  const [page, key] = [globalThis as unknown as Record<symbol, Bundle | undefined>, Symbol.for(`cteflow-nb ${BUNDLE}`)];
  let bundle = page[key];
  if (!bundle) {
    const url = URL.createObjectURL(new Blob(await kernel.file("bundle", {}), { type: "text/javascript" }));
    bundle = (await import(url)) as Bundle;
    page[key] = bundle;
    URL.revokeObjectURL(url);
  }
  if (!signal.aborted) await bundle.start(root, model, kernel, signal);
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
