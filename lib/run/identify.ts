/** Gives each file its rank, worker and span, and says what is missing. */
import { basename, dirname } from "node:path";
import { groupBy } from "../analyze/core/groups.ts";
import { largest } from "../analyze/core/statistics.ts";
import { countOf } from "../display/format.ts";
import type { InputFile } from "../formats/input-file.ts";
import type { HealthRow } from "../model/health.ts";
import { rangesText, type Member, type Summary } from "../model/run-data.ts";
import type { Unreadable } from "./files.ts";
import { assignSpans } from "./spans.ts";

export interface Read {
  file: InputFile;
  summary: Summary;
}

const MOST_NAMED = 8;
/** From the one that changes slowest between neighbouring ranks. */
const AXES = ["PP", "DP", "TP", "EP"];

/** TensorBoard's handler writes worker.timestamp.pt.trace.json. */
const workerIn = (path: string): string | null =>
  /^(.+?)(?:\.\d{6,})?\.pt\.trace\.json/.exec(basename(path))?.[1] ?? null;
function rankIn(name: string): number | null {
  const found = [...name.matchAll(/(?<![a-z]|(?:local|node|lora)[_-]?)rank[-_=]?(\d+)/gi)].at(-1);
  return found ? Number(found[1]) : null;
}

function placeIn(path: string): number[] | null {
  const place = AXES.map(
    (axis) => new RegExp(`(?<![A-Z])${axis}[-_](\\d+)`).exec(basename(path))?.[1],
  );
  return place.some(Boolean) ? place.map((one) => Number(one ?? 0)) : null;
}

/** The files' own ranks count, unless replicas that each count from 0 make them clash. Gives null ranks where nothing tells. */
function ranksOf(all: Read[]): { ranks: (number | null)[]; isInferred: boolean } {
  // A folder that all of several files share names none of them.
  const folders = all.map(({ file }) => basename(dirname(file.path)));
  const isShared = all.length > 1 && new Set(folders).size === 1;
  const stated = all.map(
    ({ file, summary }, i) =>
      summary.rank ?? rankIn(basename(file.path)) ?? (isShared ? null : rankIn(folders[i])),
  );
  const places = all.map(({ file }) => placeIn(file.path));
  const distinct = (keys: unknown[]): number => new Set(keys.map(String)).size;
  if (
    places.every((place) => place !== null) &&
    (stated.includes(null) || distinct(places) > distinct(stated))
  ) {
    // Experts are usually spread over the same ranks as the tensors.
    const axes =
      distinct(places.map((place) => place.slice(0, 3))) === distinct(places)
        ? [0, 1, 2]
        : [0, 1, 2, 3];
    const sizes = axes.map((axis) => 1 + largest(places, (place) => place[axis])![axis]);
    return {
      ranks: places.map((place) =>
        axes.reduce((rank, axis) => rank * sizes[axis] + place[axis], 0),
      ),
      isInferred: true,
    };
  }
  if (stated.some((rank) => rank !== null)) return { ranks: stated, isInferred: false };
  const workers = all.map(({ file }) => workerIn(file.path) ?? file.path);
  const numbers = workers.map((worker) => /^worker[-_]?(\d+)$/.exec(worker)?.[1]);
  const order = new Map([...new Set(workers)].map((worker, i) => [worker, i]));
  return {
    ranks: numbers.every(Boolean)
      ? numbers.map(Number)
      : workers.map((worker) => order.get(worker)!),
    isInferred: true,
  };
}

export function identify(
  all: Read[],
  unreadable: Unreadable[],
): { origin: bigint; members: Member[]; health: HealthRow[] } {
  const health: HealthRow[] = [];
  const note = (
    code: string,
    count: number,
    message: string,
    severity: HealthRow["severity"] = "warning",
  ): unknown => count > 0 && health.push({ code, severity, count, message });
  const listed = (texts: string[], separator = ", "): string =>
    texts.slice(0, MOST_NAMED).join(separator) +
    (texts.length > MOST_NAMED ? ` and ${texts.length - MOST_NAMED} more` : "");
  const origin = all.map(({ summary }) => BigInt(summary.origin)).reduce((a, b) => (a < b ? a : b));
  const { ranks, isInferred } = ranksOf(all);
  const found = all.flatMap(({ file: { path, shownPath }, summary }, i): Member[] => {
    const start = Number(BigInt(summary.origin) - origin) / 1000;
    return ranks[i] === null
      ? []
      : [{ path, shownPath, rank: ranks[i], worker: workerIn(path), span: 0, start, summary }];
  });
  const twins: Member[] = [];
  const byRank = Array.from(groupBy(found, ({ rank }) => rank).values(), (own) =>
    own
      .sort((a, b) => a.start - b.start)
      .reduce<Member[]>((kept, member) => {
        const last = kept.at(-1);
        (last && member.start <= last.start + last.summary.length / 2 ? twins : kept).push(member);
        return kept;
      }, []),
  );
  assignSpans(byRank);
  const members = byRank.flat().sort((a, b) => a.span - b.span || a.rank - b.rank);

  note(
    "unreadable-file",
    unreadable.length,
    `Left out: ${listed(
      unreadable.map(({ message }) => message),
      " ",
    )}`,
  );
  const nameless = all.filter((_, i) => ranks[i] === null).map(({ file }) => file.shownPath);
  note(
    "unknown-rank",
    nameless.length,
    `Left out, since nothing tells their rank: ${listed(nameless)}.`,
  );
  note(
    "duplicate-rank",
    twins.length,
    `Left out, since another file has the same rank at the same time: ${listed(twins.map(({ rank, shownPath }) => `rank ${rank} in ${shownPath}`))}.`,
  );
  const size = Math.min(
    1e6,
    members.reduce(
      (most, { rank, summary }) => Math.max(most, rank + 1, summary.worldSize ?? 0),
      0,
    ),
  );
  const spans = [...groupBy(members, ({ span }) => span)];
  for (const [span, own] of spans) {
    const present = new Set(own.map(({ rank }) => rank));
    const missing = [...Array(size).keys()].filter((rank) => !present.has(rank));
    const where = spans.length > 1 ? ` in span ${span}` : "";
    note(
      "missing-rank",
      missing.length,
      `There is no trace of ${missing.length > 1 ? "ranks" : "rank"} ${rangesText(missing)}${where}. Waits for those count as transfer, and a straggler among them is not seen.`,
    );
  }
  note(
    "inferred-ranks",
    isInferred ? members.length : 0,
    "The ranks are numbered from the files' names, and may not be the job's own numbers.",
    "info",
  );
  const shared = members.filter(({ summary }) => summary.devices > 1).map(({ rank }) => rank);
  note(
    "several-devices",
    shared.length,
    `The trace of rank ${rangesText(shared)} has several GPUs. Its breakdown and collectives are those of the one with the most kernels.`,
  );
  const flawed = members.filter(({ summary }) => summary.warnings.length > 0);
  const codes = [...new Set(flawed.flatMap(({ summary }) => summary.warnings))];
  note(
    "trace-warnings",
    flawed.length,
    `${countOf(flawed.length, "trace")}, of rank ${rangesText(flawed.map(({ rank }) => rank))}, had warnings: ${listed(codes)}. See (await run.trace(rank)).health.`,
  );
  return { origin, members, health };
}
