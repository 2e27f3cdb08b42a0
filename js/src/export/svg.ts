import type { Box, Point } from "../canvas/geometry";
import { type Font, ICON_STROKE, type Ink, type Pen } from "../canvas/pen";

type Attributes = Record<string, string | number | undefined>;

function element(tag: string, attributes: Attributes): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) made.setAttribute(name, `${value}`);
  return made;
}

function inked({ fill = "none", stroke, width, dash, alpha }: Ink): Attributes {
  return { fill, stroke, "stroke-width": width, "stroke-dasharray": dash?.join(" "), opacity: alpha };
}

export class SvgPen implements Pen {
  private readonly root: SVGElement;

  constructor({ x, y, w, h }: Box, family: string) {
    const lines = { "stroke-linecap": "round", "stroke-linejoin": "round", "font-family": family };
    this.root = element("svg", { width: w, height: h, viewBox: `${x} ${y} ${w} ${h}`, ...lines });
  }

  rect({ x, y, w, h }: Box, radius: number, ink: Ink): void {
    this.root.append(element("rect", { x, y, width: w, height: h, rx: radius, ...inked(ink) }));
  }

  path(d: string, ink: Ink): void {
    this.root.append(element("path", { d, ...inked(ink) }));
  }

  icon(d: string, { x, y }: Point, size: number, stroke: string): void {
    const transform = `translate(${x} ${y}) scale(${size / 24})`;
    this.root.append(element("path", { d, transform, ...inked({ stroke, width: ICON_STROKE }) }));
  }

  text(text: string, { x, y }: Point, { size, colour, bold, align }: Font): void {
    const look = { "font-size": size, fill: colour, "font-weight": bold ? 600 : undefined };
    const anchor = align === "center" ? "middle" : align;
    // Not every viewer knows `dominant-baseline`, and XML has no way to hold a control character.
    const made = element("text", { x, y: +(y + size * 0.3).toFixed(1), "text-anchor": anchor, ...look });
    made.textContent = text.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, " ");
    this.root.append(made);
  }

  toString(): string {
    return new XMLSerializer().serializeToString(this.root);
  }
}
