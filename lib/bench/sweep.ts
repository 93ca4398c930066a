import type { Results } from "../api/results.ts";
import { TracebookError } from "../error.ts";
import type { Parameter, Parameters } from "../model/results-data.ts";
import { settingsOf } from "./options.ts";
import {
  checkFunctions,
  checkParameter,
  measurePoints,
  POINT_OPTIONS,
  type Make,
  type PointOptions,
} from "./points.ts";

const CALL = "bench.sweep";
const MOST_POINTS = 100_000;

type Grid = Record<string, readonly Parameter[]>;
type PointOf<G extends Grid> = { [Name in keyof G]: G[Name][number] };

function combinations(grid: Grid): Parameters[] {
  const axes = Object.entries(grid ?? {});
  if (
    axes.length === 0 ||
    Array.isArray(grid) ||
    !axes.every(([, list]) => Array.isArray(list) && list.length > 0)
  ) {
    throw new TracebookError(
      "bad-argument",
      `${CALL} takes a list of values for each parameter first, as in { n: [10, 100, 1000] }.`,
    );
  }
  if (axes.reduce((count, [, list]) => count * list.length, 1) > MOST_POINTS)
    throw new TracebookError(
      "too-large",
      `${CALL}: the grid has too many points. bench.fuzz can sample it.`,
    );
  for (const [name, list] of axes) for (const value of list) checkParameter(CALL, name, value);
  return axes.reduce<Parameters[]>(
    (points, [name, list]) =>
      points.flatMap((point) => list.map((value) => ({ ...point, [name]: value }))),
    [{}],
  );
}

/**
 * Times a subject, or compares several, at every combination of some parameters. `seconds` is for
 * each point. The results show as a pivoted table and a scaling chart; see also `analyze.complexity`.
 *
 * @example
 * await bench.sweep(
 *   { n: [64, 256, 1024] },
 *   ({ n }) => bench.python("a @ a", { setup: `import torch; a = torch.rand(${n}, ${n})` }),
 *   { flops: ({ n }) => 2 * n ** 3 },
 * )
 */
export async function sweep<G extends Grid>(
  grid: G,
  make: Make<PointOf<G>>,
  options: PointOptions<PointOf<G>> = {},
): Promise<Results> {
  const settings = settingsOf(CALL, options as object, POINT_OPTIONS);
  checkFunctions(CALL, make, options);
  const points = combinations(grid).filter((point) => options.where?.(point as PointOf<G>) ?? true);
  if (points.length === 0)
    throw new TracebookError("bad-argument", `${CALL}: where leaves no point.`);
  return measurePoints("sweep", points, make, options, settings);
}
