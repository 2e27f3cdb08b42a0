import { h, redraw } from "../dom";
import { problemLine } from "../forms/form";
import type { Store } from "../store";

/** Says why a run would give other rows than a preview. That can change with an edit that leaves the rows as they are. */
export class Caveat {
  readonly element = h("div", { class: "cf-problems cf-caveat" });
  private asked = "";

  constructor(private readonly store: Store) {}

  /** With no node, no preview is shown. */
  async show(node: string | undefined): Promise<void> {
    const { store } = this;
    const question = node !== undefined && store.status.needsRun ? JSON.stringify([node, store.version]) : "";
    if (question === this.asked) return;
    this.asked = question;
    const message = question && (await store.kernel.request<string | null>("caveat", { node }).catch(() => null));
    if (question === this.asked)
      redraw(this.element, message, () => [message && problemLine({ severity: "warning", message })]);
  }
}
