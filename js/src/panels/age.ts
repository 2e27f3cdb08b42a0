import { button, count, h, redraw } from "../dom";
import { ICONS } from "../icons";

function inWords(seconds: number): string {
  if (seconds < 60) return `${Math.floor(seconds)} s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)} h ago` : `${count(Math.floor(seconds / 86_400), "day")} ago`;
}

/** How old the rows are, and the button that renews them. It is no live region: that would be read out each second. */
export class Age {
  readonly element: HTMLElement;
  private readonly time = h("time");
  private since: number | undefined;

  constructor(renew: () => void, signal: AbortSignal) {
    const refresh = button("Refresh", renew, ICONS.refresh, "Read the columns and the rows again");
    refresh.ariaLabel = "Refresh the rows";
    this.element = h("span", { class: "cf-age" }, this.time, refresh);
    const timer = setInterval(() => this.show(this.since), 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  show(since: number | undefined): void {
    [this.since, this.element.hidden] = [since, since === undefined];
    if (since === undefined) return;
    const words = inWords(Math.max(0, Date.now() - since) / 1000);
    redraw(this.time, [words, since], () => {
      this.time.title = `Read from the database at ${new Date(since).toLocaleString([], { hour12: false })}`;
      return [words];
    });
  }
}
