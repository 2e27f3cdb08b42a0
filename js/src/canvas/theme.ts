const NAMES = [
  "canvas",
  "surface",
  "text",
  "muted",
  "border",
  "edge",
  "accent",
  "good",
  "error",
  "warning",
  "order",
  "font",
] as const;

export type Theme = Record<(typeof NAMES)[number], string>;

const HUES: Record<string, string> = {
  red: "#e04848",
  orange: "#e57f1c",
  yellow: "#d9b300",
  green: "#2e9e5b",
  blue: "#3585ea",
  purple: "#9268e6",
};

/** What a colour's name in the flow looks like. It is only ever a tint or a line, so text keeps its contrast. */
export function hue(name: string): string | undefined {
  return HUES[name];
}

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
