const NAMES = ["surface", "text", "muted", "border", "edge", "accent", "error", "warning", "font"] as const;

export type Theme = Record<(typeof NAMES)[number], string>;

/** A canvas cannot use CSS variables, so ours, which follow JupyterLab's, are resolved here. */
export function readTheme(element: HTMLElement): Theme {
  const style = getComputedStyle(element);
  const values = NAMES.map((name) => [name, style.getPropertyValue(`--cf-${name}`).trim() || "gray"]);
  return Object.fromEntries(values) as Theme;
}

export function watchTheme(changed: () => void, signal: AbortSignal): void {
  const observer = new MutationObserver(changed);
  observer.observe(document.body, { attributes: true });
  signal.addEventListener("abort", () => observer.disconnect());
  // JupyterLab may name the theme before its style sheet has loaded.
  document.addEventListener("load", changed, { capture: true, signal });
}
