const EXCERPT_WIDTH = 160;

/** One line of some source, numbered, with a mark under a column, which counts from 0. */
export function excerpt(
  source: string,
  { line, column }: { line: number; column: number },
): string {
  const whole = source.split(/\r\n?|\n/)[line - 1] ?? "";
  const from = Math.max(0, column - EXCERPT_WIDTH + 40);
  const text = whole.slice(from, from + EXCERPT_WIDTH);
  const gutter = `  ${line} | `;
  const indent = text.slice(0, column - from).replace(/[^\t]/g, " ");
  return `${gutter}${text}\n${"| ".padStart(gutter.length)}${indent}^`;
}
