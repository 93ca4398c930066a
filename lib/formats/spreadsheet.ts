/** CSV as a spreadsheet saves it: any delimiter, decimal commas, grouped digits and blank margins. */

export interface Sheet {
  /** By the header's names, in lower case. */
  rows: Record<string, string>[];
  /** Undefined for an empty cell, and NaN for one that is no number. */
  number(cell: string): number | undefined;
}

const DELIMITERS = [",", ";", "\t", "|"];

/** Without Excel's "sep=;" line, and without blank rows above the header. */
const bodyOf = (text: string): string =>
  text.replace(/^"?sep=.[^\r\n]*/i, "").replace(/^[\s,;|"]*[\r\n]/, "");

const firstLine = (text: string): string => /^[^\r\n]{0,10000}/.exec(bodyOf(text))![0];

function delimiterOf(text: string): string {
  const line = firstLine(text);
  return DELIMITERS.toSorted((a, b) => line.split(b).length - line.split(a).length)[0];
}

const titleOf = (cell: string): string => cell.replaceAll('"', "").trim().toLowerCase();

export const headerOf = (text: string): string[] =>
  firstLine(text).split(delimiterOf(text)).map(titleOf);

/** The number, if the cell is one with this decimal mark. The other mark may group digits. */
function numberWith(mark: "." | ",", cell: string): number {
  const group = `[${mark === "." ? "," : "."} \u00a0\u202f'’]`;
  const whole = `\\d*|[1-9]\\d{0,2}(?:${group}\\d{3})+`;
  const [found, sign, digits, fraction = "", exponent = ""] =
    new RegExp(`^([+-]?)(${whole})(?:[${mark}](\\d*))?(e[+-]?\\d+)?$`, "i").exec(cell) ?? [];
  return found ? Number(`${sign}${digits.replace(/\D/g, "")}.${fraction}${exponent}`) : NaN;
}

/** "1,234" is either of two numbers, so the cells that can be only one decide for the file. */
function decimalMarkOf(cells: string[], delimiter: string): "." | "," {
  const only = (mark: "." | ",", other: "." | ","): string | undefined =>
    cells.find((cell) => !isNaN(numberWith(mark, cell)) && isNaN(numberWith(other, cell)));
  const [point, comma] = [only(".", ","), only(",", ".")];
  if (point && comma) throw new TypeError(`it mixes decimal marks, as in ${point} and ${comma}`);
  if (point || comma) return point ? "." : ",";
  const doubtful = cells.find((cell) => Math.abs(numberWith(".", cell) - numberWith(",", cell)) > 0);
  // Only a comma between fields rules out one within numbers.
  if (doubtful && (delimiter !== "," || doubtful.includes(",")))
    throw new TypeError(`nothing in it tells whether ${doubtful} has decimals or thousands`);
  return ".";
}

/** Throws if a row is longer or shorter than the header, or if one of `needed` heads two columns. */
export async function readSheet(text: string, needed: string[]): Promise<Sheet> {
  const { parse } = await import("csv-parse/sync");
  const delimiter = delimiterOf(text);
  const [titles, ...records] = parse(bodyOf(text), {
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    skip_records_with_empty_values: true,
    trim: true,
  });
  const header = titles.map(titleOf);
  const twice = needed.find((name) => header.indexOf(name) !== header.lastIndexOf(name));
  if (twice) throw new TypeError(`two columns are named ${twice}`);
  const width = header.findLastIndex(Boolean) + 1;
  const rows = records
    // Files that were joined repeat their header.
    .filter((record) => record.map(titleOf).join() !== header.join())
    .map((record) => {
      if (record.length < width || record.slice(header.length).some(Boolean))
        throw new TypeError(
          `the row that starts "${record.slice(0, 2).join(delimiter)}" has ${record.length} fields, and the header ${width}`,
        );
      return Object.fromEntries(header.map((name, i) => [name, record[i] ?? ""]));
    });
  const cells = rows.flatMap((row) => Object.values({ ...row, name: "" }));
  const mark = decimalMarkOf(cells, delimiter);
  return {
    rows,
    number: (cell) => (/^(nan|n\/a|#n\/a)?$/i.test(cell) ? undefined : numberWith(mark, cell)),
  };
}
