// Keys that are typed while the kernel is making something, and are meant for that thing.

export class TypeAhead {
  private held: KeyboardEvent[] = [];
  private readonly waits = new Set<unknown>();

  constructor(private readonly root: HTMLElement) {
    const hold = (event: KeyboardEvent) => {
      if (!event.isTrusted || event.ctrlKey || event.metaKey || !(this.waits.size || this.held.length)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      this.held.push(event);
    };
    root.addEventListener("keydown", hold, true);
    root.addEventListener("pointerdown", () => this.drop(), true);
  }

  /** Hold the keys until the thing is made and `then` has shown it. If it is refused, they are dropped. */
  async until<T>(made: Promise<T | undefined>, then: (thing: T) => unknown): Promise<void> {
    this.waits.add(made);
    const thing = await made;
    this.waits.delete(made);
    if (thing === undefined) return this.drop();
    then(thing);
    while (this.held.length) {
      await new Promise((resolve) => setTimeout(resolve)); // a key's handler may go on after an await
      const event = this.waits.size ? undefined : this.held.shift();
      if (!event) return;
      replay(event, this.root);
    }
  }

  private drop(): void {
    this.held = [];
    this.waits.clear();
  }
}

const CARET: Record<string, [string, string]> = {
  ArrowLeft: ["backward", "character"],
  ArrowRight: ["forward", "character"],
  ArrowUp: ["backward", "line"],
  ArrowDown: ["forward", "line"],
  Home: ["backward", "lineboundary"],
  End: ["forward", "lineboundary"],
};

/** An event that a script makes reaches our handlers, but by itself types nothing, and moves no focus or caret. */
function replay({ key, code, shiftKey, altKey }: KeyboardEvent, root: HTMLElement): void {
  const again = new KeyboardEvent("keydown", { key, code, shiftKey, altKey, bubbles: true, cancelable: true });
  if (!document.activeElement?.dispatchEvent(again)) return;
  if (key === "Tab") nextStop(root, shiftKey ? -1 : 1)?.focus();
  else if (CARET[key]) getSelection()?.modify(shiftKey ? "extend" : "move", ...CARET[key]);
  else if (key === "Backspace") document.execCommand("delete");
  else if (key === "Delete") document.execCommand("forwardDelete");
  else if (key === "Enter") document.execCommand("insertLineBreak");
  else if ([...key].length === 1) document.execCommand("insertText", false, key);
}

function nextStop(root: HTMLElement, way: number): HTMLElement | undefined {
  const isStop = (one: HTMLElement) => one.tabIndex >= 0 && !one.matches(":disabled") && one.offsetParent;
  const stops = [...root.querySelectorAll<HTMLElement>("*")].filter((one) => one.matches(":focus") || isStop(one));
  return stops[stops.indexOf(document.activeElement as HTMLElement) + way];
}
