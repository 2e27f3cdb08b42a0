// Steps are copied as a flow's YAML, so they can be pasted into any designer, or into a file.

import type { App } from "../app";
import type { Point } from "../canvas/geometry";
import { count } from "../dom";
import { recall, remember } from "../preferences";
import { keysOf } from "../selection";
import type { Ids } from "../types";
import { isOnFlow } from "./keys";

/** The kernel has the same limit, but a larger message would drop the websocket before it could say so. */
export const MAX_FLOW_BYTES = 10_000_000;

/** `shared` says that the system's clipboard has it too. A page that is served by plain HTTP may not write there. */
interface Copied {
  text: string;
  shared: boolean;
}

export class Clipboard {
  private copying: Promise<string | undefined> | undefined;

  constructor(private readonly app: App) {
    let middle = -Infinity; // on Linux the middle button pastes, and here it is for panning
    const release = ({ button, timeStamp }: PointerEvent) => {
      if (button === 1) middle = timeStamp;
    };
    app.root.addEventListener("pointerup", release, true);
    const paste = (event: ClipboardEvent) => {
      if (!app.root.contains(document.activeElement) || !isOnFlow(document.activeElement as HTMLElement)) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.timeStamp - middle < 200) return;
      const { text, shared } = this.copied;
      const outside = event.clipboardData?.getData("text/plain");
      const { pointer } = app.gestures;
      this.paste(pointer && app.canvas.camera.pointOf(pointer), ((shared || !text) && outside) || text);
    };
    window.addEventListener("paste", paste, { capture: true, signal: app.signal });
  }

  get copied(): Copied {
    return recall("clipboard", { text: "", shared: false });
  }

  async copy(thenRemove = false): Promise<void> {
    const { store, toast } = this.app;
    const { ids, selection } = store;
    this.copying = store.command<string>("copy", { ids }).then(async (text) => {
      if (text === undefined) return undefined;
      const shared = await navigator.clipboard?.writeText(text).then(
        () => true,
        () => false,
      );
      remember("clipboard", { text, shared: Boolean(shared) });
      if (thenRemove) await store.command("remove", { ids, heal: true });
      else toast.say(`Copied ${count(selection.size, "item")}`);
      return text;
    });
    await this.copying;
    this.copying = undefined;
  }

  async paste(at?: Point, given = this.copied.text): Promise<void> {
    const { store, canvas } = this.app;
    const content = new TextEncoder().encode((await this.copying) ?? given);
    const { view, zoom } = canvas.camera;
    const { x, y } = at ?? { x: view.x + 24 / zoom, y: view.y + 24 / zoom };
    if (!content.length) return;
    if (content.length > MAX_FLOW_BYTES)
      return store.refuse("A flow can be 10 MB at most, and the clipboard holds more.");
    const made = await store.command<Ids>("paste", { at: [x, y] }, content.buffer);
    if (made) canvas.show(keysOf(made));
  }
}
