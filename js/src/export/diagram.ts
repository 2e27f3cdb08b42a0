// The whole diagram as a file: in full detail and in the present theme, with nothing selected.

import type { Canvas } from "../canvas/canvas";
import { grown } from "../canvas/geometry";
import { paintCounts } from "../canvas/labels";
import type { Look } from "../canvas/look";
import { type Pen, penFor } from "../canvas/pen";
import { paintBackdrops, paintSolids, paintWires } from "../canvas/picture";
import { download, h } from "../dom";
import { pdf } from "./pdf";
import { SvgPen } from "./svg";

const LONGEST_SIDE = 16_384;
const MOST_PIXELS = 50_000_000;
const LEAST_SCALE = 0.6;

export async function exportDiagram({ scene, look: shown }: Canvas, format: "png" | "svg" | "pdf"): Promise<void> {
  const { store, theme } = shown;
  const look: Look = { store, theme, zoom: 1, selection: new Set() };
  const [page, items] = [grown(scene.bounds, 24), [...scene.items.values()]];
  const paint = (pen: Pen) => {
    pen.rect(grown(page, 2), 0, { fill: theme.canvas });
    paintBackdrops(pen, items, look);
    paintWires(pen, scene.wires, look);
    paintSolids(pen, items, look);
    paintCounts(pen, items, scene.wires, look);
    return pen;
  };
  if (format === "svg") return download(store.status.name, format, [String(paint(new SvgPen(page, theme.font)))]);

  const most = Math.min(LONGEST_SIDE / Math.max(page.w, page.h), Math.sqrt(MOST_PIXELS / (page.w * page.h)));
  if (most < LEAST_SCALE) {
    const limit = `${LONGEST_SIDE.toLocaleString("en")} pixels a side and ${MOST_PIXELS / 1e6} million in all`;
    return store.refuse(`The diagram could not be read in a picture of ${limit}. Export it as SVG.`);
  }
  const picture = h("canvas");
  paint(penFor(picture, page.w, page.h, 1, { x: -page.x, y: -page.y }, Math.min(format === "pdf" ? 3 : 2, most)));
  const file = await (format === "pdf"
    ? pdf(picture, page.w, page.h)
    : new Promise<Blob | null>((done) => picture.toBlob(done)));
  if (file) download(store.status.name, format, [file]);
  else store.refuse("The browser could not make a picture this large. Export it as SVG.");
}
