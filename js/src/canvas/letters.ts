// Text cut and wrapped to its room. Every frame asks the same questions, so the widths are kept.

import { css, type Font } from "./pen";

const UNIT = 20;
const MOST_KEPT = 20_000;
const LONGEST_LINE = 200;
const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
const widths = new Map<string, number>();

export function widthOf(text: string, font: Font): number {
  const key = `${font.bold}${font.family}|${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    if (widths.size > MOST_KEPT) widths.clear();
    ruler.font = css({ ...font, size: UNIT });
    width = ruler.measureText(text).width;
    widths.set(key, width);
  }
  return (width * font.size) / UNIT;
}

/** How many of these letters fit, with an ending after them. */
function fitting(letters: string[], ending: string, room: number, font: Font): number {
  let [least, most] = [0, letters.length];
  while (least < most) {
    const middle = Math.ceil((least + most) / 2);
    if (widthOf(letters.slice(0, middle).join("") + ending, font) <= room) least = middle;
    else most = middle - 1;
  }
  return least;
}

export function cut(text: string, room: number, font: Font): string {
  const line = text.slice(0, LONGEST_LINE).replace(/\s+/g, " ");
  if (widthOf(line, font) <= room) return line;
  const letters = [...line];
  return `${letters
    .slice(0, fitting(letters, "…", room, font))
    .join("")
    .trimEnd()}…`;
}

/** Lines broken after a space or an underscore where there is one. The last ends in … if more would follow. */
export function wrap(text: string, room: number, most: number, font: Font): string[] {
  const lines: string[] = [];
  let rest = text.trimEnd();
  while (rest && lines.length < most - 1) {
    const paragraph = rest.slice(0, LONGEST_LINE).split("\n")[0] ?? "";
    const letters = [...paragraph];
    let line = letters.slice(0, Math.max(1, fitting(letters, "", room, font))).join("");
    if (line !== paragraph && rest[line.length] !== " ") line = line.match(/^.+[\s_]/)?.[0] ?? line;
    lines.push(line.trimEnd());
    rest = rest.slice(line.length).replace(/^ *\n|^ +/, "");
  }
  return rest ? [...lines, cut(rest, room, font)] : lines;
}
