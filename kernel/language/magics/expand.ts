import { CellSyntaxError } from "../javascript.ts";
import { bench } from "./bench.ts";
import { cuda, wgsl } from "./gpu.ts";
import type { CellMagic } from "./magic.ts";
import { profile } from "./profile.ts";
import { python } from "./python.ts";
import { expandCommands } from "./shell.ts";
import { time } from "./time.ts";

export const CELL_MAGICS = new Map<string, CellMagic>(
  Object.entries({ time, bench, profile, python, cuda, wgsl }),
);

/** Rewrites a cell's magics as library calls. Every other line stays where it is. */
export function expandMagics(
  source: string,
  isVariable: (name: string) => boolean,
): ReturnType<CellMagic["rewrite"]> {
  const [header, blank, marks, name, rest] = /^(\s*)(%%?)(\S*)(.*)/.exec(source) ?? [];
  if (header === undefined) return { code: expandCommands(source, isVariable) };
  try {
    const magic = marks === "%%" ? CELL_MAGICS.get(name) : undefined;
    if (!magic) {
      const known = [...CELL_MAGICS.keys()].map((key) => `%%${key}`).join(", ");
      throw new Error(`There is no magic ${marks}${name}. The magics are ${known} and !command.`);
    }
    const body = blank + " ".repeat(header.length - blank.length) + source.slice(header.length);
    const { code, runIn } = magic.rewrite(body, rest.trim());
    return { code: expandCommands(code, isVariable), runIn };
  } catch (error) {
    throw new CellSyntaxError((error as Error).message, blank.split("\n").length, 0);
  }
}
