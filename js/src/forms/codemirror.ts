import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionSource,
  closeCompletion,
  completionStatus,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting, syntaxTree } from "@codemirror/language";
import { EditorState, Prec, Transaction } from "@codemirror/state";
import { EditorView, keymap, placeholder, tooltips } from "@codemirror/view";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { h } from "../dom";
import type { Column, Field } from "../types";
import type { Change, Context, Control } from "./control";

// PostgreSQL's whole list would colour columns such as `value` and `name`.
const { language } = SQLDialect.define({
  ...PostgreSQL.spec,
  types: "bigint boolean date float integer int interval jsonb numeric text timestamp timestamptz",
  keywords:
    "all and any as asc between by case cast cross current desc distinct else end except exists fetch filter " +
    "following from full group having ilike in inner intersect is join lateral left like limit materialized not " +
    "nulls offset on or order outer over partition preceding recursive right rows select similar then unbounded " +
    "union using values when where window with within",
});
const CLASSES = [
  { tag: [tags.keyword, tags.null, tags.bool, tags.typeName], class: "cf-keyword" },
  { tag: tags.string, class: "cf-string" },
  { tag: tags.number, class: "cf-number" },
  { tag: tags.comment, class: "cf-comment" },
];
const LONGEST_HIGHLIGHTED = 200_000;

export function sqlBlock(sql: string): HTMLElement {
  const block = h("pre", { class: "cf-sql", tabindex: "0", "aria-label": "SQL of the query" });
  const put = (text: string, names: string) => block.append(names ? h("span", { class: names }, text) : text);
  if (sql.length > LONGEST_HIGHLIGHTED) block.append(sql);
  else highlightCode(sql, language.parser.parse(sql), tagHighlighter(CLASSES), put, () => block.append("\n"));
  return block;
}

function named(name: string, detail: string): Completion {
  const plain = /^[a-z_][a-z0-9_]*$/.test(name);
  return { label: name, detail, boost: -1, apply: plain ? name : `"${name.replaceAll('"', '""')}"` };
}

function completions(context: Context, isQuery: boolean): CompletionSource {
  const ofColumns = (columns: Column[]) =>
    columns.map(({ name, sql, type }) => ({ label: name, apply: sql, detail: type }));
  return (request) => {
    const [, qualifier, word = ""] =
      request.matchBefore(/([\p{L}\d_]+\.)?[\p{L}\d_]*/u)?.text.match(/^(?:(.*)\.)?(.*)$/) ?? [];
    const inText = /String|Comment|Number|Quoted/.test(syntaxTree(request.state).resolveInner(request.pos, -1).name);
    if (inText || !(word || qualifier || request.explicit)) return null;
    const [inputs, schemas] = [context.inputs(), isQuery ? context.schemas() : []];
    const input = inputs.find((card) => card.sqlNames.includes(qualifier?.toLowerCase() ?? ""));
    const schema = schemas.find(({ name }) => name === qualifier);
    let options: Completion[] = ofColumns(input?.columns ?? context.columns());
    if (schema && !input) options = schema.tables.map((table) => named(table, "table"));
    if (!qualifier) {
      const names = (card: { sqlNames: string[] }) => (/^a_/i.test(word) ? card.sqlNames : card.sqlNames.slice(0, 1));
      options.push(...inputs.flatMap(names).map((label) => ({ label, detail: "input", boost: 1 })));
      options.push(...schemas.map(({ name }) => named(name, "schema")));
    }
    // Enter accepts an offer, so none is made for a finished name, or for a keyword that only resembles one.
    const typed = word.toLowerCase();
    options = options.filter(({ label }) => `_${label.toLowerCase()}`.includes(`_${typed}`));
    if (!request.explicit && (options.some(({ label }) => label === word) || /^[A-Z]+$/.test(word))) return null;
    return { from: request.pos - word.length, options };
  };
}

/** Offers that are still being looked for would take the Escape that is meant to leave the field. */
function dropUnseenOffers(view: EditorView): false {
  if (completionStatus(view.state) === "pending") closeCompletion(view);
  return false;
}

export function sqlEditor(field: Field, context: Context, change: Change<string>): Control<string> {
  const isQuery = field.control === "query";
  const element = h("div", { class: `cf-editor${isQuery ? " cf-tall" : ""}` });
  const view = new EditorView({
    parent: element,
    state: EditorState.create({
      extensions: [
        language,
        syntaxHighlighting(HighlightStyle.define(CLASSES)),
        history(),
        EditorState.readOnly.of(context.locked),
        bracketMatching(),
        Prec.highest(keymap.of([{ key: "Escape", run: dropUnseenOffers }])),
        autocompletion({ override: [completions(context, isQuery)], icons: false }),
        tooltips({ position: "absolute", parent: context.root }),
        keymap.of([
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
          ...historyKeymap,
        ]),
        placeholder(field.hint),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": field.label }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          const typed = transactions.some((transaction) => !transaction.annotation(Transaction.remote));
          if (docChanged && typed) change(state.doc.toString(), true);
        }),
      ],
    }),
  });
  return {
    element,
    set(insert) {
      const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert }, annotations });
    },
  };
}

/** Editors listen to the window, so they must be told when their part of the page goes. */
export function destroyEditors(within: HTMLElement): void {
  for (const editor of within.querySelectorAll<HTMLElement>(".cm-editor")) EditorView.findFromDOM(editor)?.destroy();
}
