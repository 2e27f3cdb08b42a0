// The few marks that everything is drawn with. The screen has this pen, and SVG another.

import type { Box, Point } from "./geometry";

export interface Ink {
  fill?: string;
  stroke?: string;
  width?: number;
  dash?: number[];
  alpha?: number;
}

export interface Font {
  family: string;
  size: number;
  colour: string;
  bold?: boolean;
  align?: "start" | "center" | "end";
  /** In degrees, clockwise. */
  angle?: number;
}

export interface Pen {
  rect(box: Box, radius: number, ink: Ink): void;
  path(path: string, ink: Ink): void;
  icon(path: string, at: Point, size: number, colour: string): void;
  /** `at` is level with the middle of the letters. */
  text(text: string, at: Point, font: Font): void;
}

export const ICON_STROKE = 2.3;
const icons = new Map<string, Path2D>();

export function css({ bold, size, family }: Font): string {
  return `${bold ? 600 : 400} ${size}px ${family}`;
}

export class CanvasPen implements Pen {
  /** Setting a font is slow, even to what it is. */
  private font = "";

  constructor(private readonly context: CanvasRenderingContext2D) {
    Object.assign(context, { textBaseline: "middle", lineCap: "round", lineJoin: "round" });
  }

  rect({ x, y, w, h }: Box, radius: number, ink: Ink): void {
    if (!radius && ink.fill && !ink.stroke && !ink.alpha) {
      this.context.fillStyle = ink.fill; // a thousand tiles a frame come this way
      this.context.fillRect(x, y, w, h);
      return;
    }
    const path = new Path2D();
    path.roundRect(x, y, w, h, radius);
    this.draw(path, ink);
  }

  path(path: string, ink: Ink): void {
    this.draw(new Path2D(path), ink);
  }

  icon(path: string, { x, y }: Point, size: number, colour: string): void {
    const { context } = this;
    if (!icons.has(path)) icons.set(path, new Path2D(path));
    context.save();
    context.transform(size / 24, 0, 0, size / 24, x, y);
    this.draw(icons.get(path) as Path2D, { stroke: colour, width: ICON_STROKE });
    context.restore();
  }

  text(text: string, { x, y }: Point, font: Font): void {
    const { context } = this;
    const name = css(font);
    if (name !== this.font) context.font = this.font = name;
    Object.assign(context, { fillStyle: font.colour, textAlign: font.align ?? "start" });
    if (!font.angle) {
      context.fillText(text, x, y);
      return;
    }
    context.save();
    context.translate(x, y);
    context.rotate((font.angle * Math.PI) / 180);
    context.fillText(text, 0, 0);
    context.restore();
  }

  private draw(path: Path2D, { fill, stroke, width = 1, dash, alpha = 1 }: Ink): void {
    const { context } = this;
    context.globalAlpha = alpha;
    if (fill) {
      context.fillStyle = fill;
      context.fill(path);
    }
    if (stroke) {
      context.strokeStyle = stroke;
      context.lineWidth = width;
      context.setLineDash(dash ?? []);
      context.stroke(path);
    }
    context.globalAlpha = 1;
  }
}

/** Clear a canvas at a size in CSS pixels, and give a pen whose origin is at `pan`. */
export function penFor(canvas: HTMLCanvasElement, w: number, h: number, zoom: number, pan: Point, ratio: number): Pen {
  const [width, height] = [Math.round(w * ratio), Math.round(h * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.resetTransform();
  context.clearRect(0, 0, width, height);
  context.setTransform(zoom * ratio, 0, 0, zoom * ratio, pan.x * ratio, pan.y * ratio);
  return new CanvasPen(context);
}
