/** Sets a notebook's parameters as papermill does: in a new cell, after the one tagged `parameters`. */
import { hasTag, newId, type Notebook } from "../file.ts";

export type Parameter = [name: string, text: string];

/** JSON is a value, unless the default is a string, or it is a number that would not come back as written. */
function literalFor([name, text]: Parameter, defaults: string): string {
  const isText = new RegExp(
    `(?<![\\w$])${name.replaceAll("$", "\\$")}\\s*(:\\s*string\\s*)?=\\s*["'\`]`,
  ).test(defaults);
  try {
    const value: unknown = JSON.parse(text);
    const isLossy =
      typeof value === "number" &&
      (!Number.isFinite(value) || (/^-?\d+$/.test(text) && !Number.isSafeInteger(value)));
    if (!isText && !isLossy) return JSON.stringify(value);
  } catch {
    // It is plain text.
  }
  return JSON.stringify(text);
}

/** Gives warnings about names that the notebook does not seem to take. */
export function injectParameters(notebook: Notebook, given: Parameter[]): string[] {
  if (given.length === 0) return [];
  const parameters = [...new Map(given)];
  const cells = (notebook.cells = notebook.cells.filter(
    (cell) => !hasTag(cell, "injected-parameters"),
  ));
  const index = cells.findLastIndex(
    (cell) => cell.cell_type === "code" && hasTag(cell, "parameters"),
  );
  const defaults = cells
    .flatMap((cell) => (hasTag(cell, "parameters") ? cell.source : []))
    .join("\n");
  cells.splice(index + 1, 0, {
    cell_type: "code",
    id: newId(),
    metadata: { tags: ["injected-parameters"] },
    source: parameters.map((one) => `let ${one[0]} = ${literalFor(one, defaults)};`).join("\n"),
    outputs: [],
    execution_count: null,
  });
  if (index < 0)
    return [
      'No cell has the tag "parameters", so they are set first, and a cell that declares one again replaces it.',
    ];
  const words = new Set(defaults.match(/[\w$]+/g));
  return parameters
    .filter(([name]) => !words.has(name))
    .map(([name]) => `The parameters cell does not mention ${name}.`);
}
