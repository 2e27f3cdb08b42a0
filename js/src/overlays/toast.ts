import { button, fill, h } from "../dom";
import type { Store } from "../store";

const SHOWN_MS = 7000;

/** A word on what has just been done. It goes with the next edit, so that its Undo can undo no other. */
export class Toast {
  readonly element = h("div", { class: "cf-toast", role: "status" });
  private timer = 0;
  private revision = -1;

  constructor(private readonly store: Store) {
    store.watch(() => store.status.revision === this.revision || fill(this.element));
  }

  say(text: string, undoable = false): void {
    const undo = undoable && button("Undo", () => this.store.command("travel", { steps: -1 }));
    fill(this.element, h("span", {}, text), undo);
    this.revision = this.store.status.revision;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => fill(this.element), SHOWN_MS);
  }
}
