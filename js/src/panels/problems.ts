import type { Canvas } from "../canvas/canvas";
import { h, sentence } from "../dom";
import { sqlBlock } from "../forms/editor";
import type { Failure, Problem } from "../types";

const MOST_PROBLEMS = 200;

export function problemList(problems: Problem[], canvas: Canvas): HTMLElement[] {
  const distinct = new Map(problems.map((problem) => [problem.where + problem.message, problem]));
  return [...distinct.values()].slice(0, MOST_PROBLEMS).map(({ node, where, message, severity }) => {
    const show = () => node !== null && canvas.show([`n:${node}`], true);
    const place = where && h("button", { type: "button", class: "cf-link", onclick: show }, where);
    return h("p", { class: `cf-problem cf-${severity}` }, place, place ? `: ${message}` : sentence(message));
  });
}

export function failed({ message, problems, details, sql }: Failure, canvas: Canvas): HTMLElement[] {
  const said = problems.length ? problemList(problems, canvas) : [h("p", { class: "cf-problem cf-error" }, message)];
  const part = (title: string, content: HTMLElement) => [h("span", { class: "cf-label" }, title), content];
  return [
    ...said,
    ...(details ? part("The database said", h("pre", { class: "cf-sql" }, details)) : []),
    ...(sql ? part("SQL", sqlBlock(sql)) : []),
  ];
}
