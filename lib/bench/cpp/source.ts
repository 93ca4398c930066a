/** A snippet as a whole program, whose diagnostics name the user's own lines. */
import type { Environment } from "../../os/programs.ts";

export interface Definition {
  statement: string;
  setup: string;
  preamble: string;
  flags: string[];
  compiler: string | undefined;
  env: Environment | undefined;
}

const INCLUDE = /^[ \t]*#[ \t]*include\b.*$/gm;

/** The name that a part has in diagnostics, and its text. */
export const partsOf = ({ preamble, setup, statement }: Definition): Record<string, string> => ({
  preamble,
  setup,
  statement,
});

/** Without the last semicolon, and any comment after that. */
const openEnded = (statement: string): string => statement.replace(/;\s*(\/\/[^\n]*\s*)*$/, "");

/**
 * Ways to end the statement so that its value is kept, the likeliest first. Only the compiler can
 * tell an expression from a declaration; the last always suits, and its errors are the user's own.
 */
export function endingsOf(statement: string): string[] {
  const open = openEnded(statement);
  const [, declared] = /(?:^|[;{}])\s*[\w:][\w:<>, ]*[\s*&>]+(\w+)\s*=(?!=)[^;]*$/.exec(open) ?? [];
  const asExpression = `${open}\n, tracebook_sink;`;
  const asDeclaration = `${open}\n; ${declared}, tracebook_sink;`;
  const plain = `${statement}\n;`;
  if (declared) return [asDeclaration, asExpression, plain];
  return open.trimEnd().endsWith("}") ? [plain] : [asExpression, plain];
}

export function programOf({ preamble, setup }: Definition, ending: string): string {
  const includes = setup.split("\n").map((line) => line.match(INCLUDE)?.[0] ?? "");
  return [
    '#include "harness.h"',
    '#line 1 "setup"',
    ...includes,
    '#line 1 "preamble"',
    preamble,
    '#line 1 "harness"',
    "int main() { tracebook::CatchCrashes();",
    '#line 1 "setup"',
    setup.replace(INCLUDE, ""),
    "; tracebook::Serve([&]([[maybe_unused]] auto tracebook_sink) __attribute__((always_inline)) {",
    '#line 1 "statement"',
    ending,
    "}); }\n",
  ].join("\n");
}

/** A line of the user's, as in "statement, line 2: x += 1". */
export function excerptOf(definition: Definition, part: string, line: number): string {
  const lines = partsOf(definition)[part].trimEnd().split("\n");
  // What is missing at a part's end is noticed in the code after it.
  const shown = Math.min(line, lines.length);
  return `${part}, line ${shown}: ${lines[shown - 1].trim()}`;
}
