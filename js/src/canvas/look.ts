import type { Key } from "../selection";
import type { Store } from "../store";
import { type Box, grown } from "./geometry";
import type { Font, Pen } from "./pen";
import type { Theme } from "./theme";

/** From this zoom up a card shows all; from the next, its name; below that, it is a tile with a caption. */
export const DETAIL_ZOOM = 0.7;
export const NAME_ZOOM = 0.36;

/** How things are to be drawn just now. */
export interface Look {
  store: Store;
  theme: Theme;
  zoom: number;
  selection: ReadonlySet<Key>;
  hovered?: Key;
  /** What would take the thing that is being dragged. */
  target?: Key;
  /** Cards are tinted by their past runs. */
  heat?: boolean;
}

/** A length that is no thinner on the screen when zoomed out. */
export function steady(length: number, { zoom }: Look): number {
  return length / Math.min(zoom, 1);
}

export function font({ theme }: Look, size: number, more: Partial<Font> = {}): Font {
  return { family: theme.font, size, colour: theme.text, ...more };
}

export function paintSelection(pen: Pen, key: Key, box: Box, look: Look): void {
  if (!look.selection.has(key) && look.target !== key) return;
  const [gap, width] = [Math.max(4, steady(2, look)), steady(look.target === key ? 3 : 2, look)];
  pen.rect(grown(box, gap), 8 + gap, { stroke: look.theme.accent, width });
}
