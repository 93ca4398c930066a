/** What of a notebook is published, whatever the format. */
import { basename, dirname, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { formatBytes } from "../../../lib/display/format.ts";
import { packageVersion } from "../../../lib/package.ts";
import { creditFor } from "../../../lib/samples/catalogue.ts";
import { hasTag, isJson, type Cell, type Json, type Notebook, type Output } from "../file.ts";
import { originsOf } from "../provenance.ts";

export type Shown =
  | { kind: "text" | "stderr" | "error" | "html" | "markdown"; text: string }
  | { kind: "image"; type: string; bytes: Buffer }
  | { kind: "chart"; spec: Json; svg: string | null };

export type Part =
  | { kind: "markdown"; text: string; attachments: Record<string, Json> }
  | { kind: "code"; text: string; language: string; isFolded: boolean }
  | Shown;

export interface Document {
  /** Null if a first heading should give it. */
  title: string | null;
  name: string;
  /** Where its images are. */
  folder: string;
  parts: Part[];
  footer: [label: string, text: string][];
}

const LANGUAGES: Record<string, string> = { python: "python", cuda: "cpp", wgsl: "wgsl" };
export const IMAGE_TYPES = ["image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp"];

/** As a terminal would leave it: a carriage return starts its line again. */
const printed = (text: string): string =>
  stripVTControlCharacters(text)
    .split(/\r*\n/)
    .map((line) => line.replace(/\r+$/, "").split("\r").at(-1))
    .join("\n")
    .trimEnd();

export function imageIn(data: Json): Extract<Shown, { kind: "image" }> | null {
  const type = IMAGE_TYPES.find((one) => typeof data[one] === "string");
  return type
    ? {
        kind: "image",
        type,
        bytes: Buffer.from(data[type] as string, type.includes("svg") ? "utf8" : "base64"),
      }
    : null;
}

function shownOf({ output_type, name, text, traceback, data = {} }: Output): Shown | null {
  if (output_type === "stream")
    return { kind: name === "stderr" ? "stderr" : "text", text: printed(text!) };
  if (output_type === "error") return { kind: "error", text: printed(traceback!.join("\n")) };
  const textOf = (type: string): string | null =>
    typeof data[type] === "string" ? data[type] : null;
  const spec = Object.entries(data).find(([type]) =>
    /^application\/vnd\.vegalite\.v[3-6][+.]json$/.test(type),
  )?.[1];
  if (isJson(spec)) return { kind: "chart", spec, svg: textOf("image/svg+xml") };
  const [html, markdown] = [textOf("text/html"), textOf("text/markdown") ?? textOf("text/latex")];
  if (html !== null) return { kind: "html", text: html };
  if (markdown !== null) return { kind: "markdown", text: markdown };
  const json =
    "application/json" in data ? JSON.stringify(data["application/json"], null, 2) : null;
  return imageIn(data) ?? { kind: "text", text: json ?? printed(textOf("text/plain") ?? "") };
}

/** A traceback quotes the cell's code. */
const withoutSource = (output: Output): Output =>
  output.traceback ? { ...output, traceback: [[output.ename, output.evalue].join(": ")] } : output;

function partsOf(cell: Cell): Part[] {
  const { cell_type, source, metadata, outputs = [], attachments = {} } = cell;
  if (cell_type === "raw" || hasTag(cell, "hide-cell", "remove-cell")) return [];
  const hasInput = source.trim() && !hasTag(cell, "hide-input", "remove-input");
  if (cell_type === "markdown")
    return hasInput ? [{ kind: "markdown", text: source, attachments }] : [];
  const magic = /^\s*%%(\w+)/.exec(source)?.[1] ?? "";
  const language = Object.hasOwn(LANGUAGES, magic) ? LANGUAGES[magic] : "typescript";
  const isFolded = isJson(metadata.jupyter) && metadata.jupyter.source_hidden === true;
  const shown = hasTag(cell, "hide-output", "remove-output")
    ? []
    : outputs.flatMap((output) => shownOf(hasInput ? output : withoutSource(output)) ?? []);
  return [
    ...(hasInput ? [{ kind: "code", text: source.trimEnd(), language, isFolded } as const] : []),
    ...shown.filter((one) => !("text" in one) || one.text),
  ];
}

function footerOf(notebook: Notebook, folder: string): Document["footer"] {
  const { machines, versions, inputs } = originsOf(notebook, folder);
  const described = inputs.map(({ path, bytes, sha256 }): [string, string] => {
    const sum = sha256 ? `SHA-256 ${sha256}` : "no checksum: the file was not at hand unchanged";
    return [
      "Input",
      [`${basename(path)}, ${formatBytes(bytes)}, ${sum}.`, creditFor(sha256)]
        .filter(Boolean)
        .join(" "),
    ];
  });
  return [
    ["Run on", machines.join("; ") || "The notebook does not say."],
    ...versions.map((text): [string, string] => ["Run with", text]),
    ...described,
    ["Published", `${new Date().toISOString().slice(0, 10)}, with tracebook ${packageVersion()}`],
  ];
}

export function documentOf(notebook: Notebook, path: string, title?: string): Document {
  const folder = dirname(resolve(path));
  const own = notebook.metadata.title;
  return {
    title: title ?? (typeof own === "string" && own ? own : null),
    name: basename(path, ".ipynb"),
    folder,
    parts: notebook.cells.flatMap(partsOf),
    footer: footerOf(notebook, folder),
  };
}
