/** A table whose cells are text already, some of them coloured. */
import { printable } from "./format.ts";
import { markup, type Html } from "./html.ts";

export interface GridCell {
  text: string;
  /** As #rrggbb. It is laid on thinly, so that it suits light and dark themes. */
  tint?: string;
  bold?: boolean;
}

export interface GridColumn {
  title: string;
  /** Numbers are aligned right, and words left. */
  isWords?: boolean;
  /** Keeps its spaces, in a fixed-width font. */
  isCode?: boolean;
  cells: (GridCell | string)[];
}

const cellOf = (cell: GridCell | string): GridCell =>
  typeof cell === "string" ? { text: cell } : cell;

/** Without the columns that have nothing in them. */
const filled = (columns: GridColumn[]): GridColumn[] =>
  columns.filter(({ cells }) => cells.some((cell) => cellOf(cell).text));

export function gridHtml(all: GridColumn[]): Html {
  const columns = filled(all);
  const style = ({ isWords, isCode }: GridColumn): string =>
    `text-align:${isWords ? "left" : "right"};white-space:${isCode ? "pre-wrap;font-family:monospace" : "nowrap"};max-width:none`;
  const head = columns.map((column) => markup`<th style="${style(column)}">${column.title}</th>`);
  const body = (columns[0]?.cells ?? []).map((_, row) => {
    const cells = columns.map((column) => {
      const { text, tint, bold } = cellOf(column.cells[row]);
      const more = `${tint ? `;background:${tint}40` : ""}${bold ? ";font-weight:bold" : ""}`;
      return markup`<td style="${style(column)}${more}">${printable(text)}</td>`;
    });
    return markup`<tr>${cells}</tr>`;
  });
  return markup`<div style="overflow-x:auto;margin:6px 0"><table style="margin:0;table-layout:auto;font-variant-numeric:tabular-nums"><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

export function gridText(all: GridColumn[]): string {
  const padded = filled(all).map(({ title, isWords, cells }) => {
    const texts = [title, ...cells.map((cell) => cellOf(cell).text)].map(printable);
    const width = texts.reduce((most, text) => Math.max(most, text.length), 0);
    return texts.map((text) => (isWords ? text.padEnd(width) : text.padStart(width)));
  });
  const lines = (padded[0] ?? []).map((_, row) => padded.map((texts) => texts[row]).join("  "));
  return lines.map((line) => line.trimEnd()).join("\n");
}
