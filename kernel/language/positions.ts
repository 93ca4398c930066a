import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";

/** Lines count from 1, and columns from 0. */
export interface Position {
  line: number;
  column: number;
}

/** Follows a position back through a cell's source maps. Generated code has no place there. */
export function sourcePosition(maps: readonly string[], generated: Position): Position | undefined {
  let position = generated;
  for (const mappings of maps.toReversed()) {
    if (position.line < 1) return undefined;
    const map = new TraceMap({ version: 3, sources: ["cell"], names: [], mappings });
    const { line, column } = originalPositionFor(map, position);
    if (line === null) return undefined;
    position = { line, column };
  }
  return position;
}
