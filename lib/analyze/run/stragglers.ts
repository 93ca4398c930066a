import { countOf } from "../../display/format.ts";
import { checkOptions } from "../../error.ts";
import { runOf, type RunData, type RunHandle } from "../../model/run-data.ts";
import { tableOfRows, withNote, type Table } from "../../model/table/table.ts";
import { TIME } from "../core/call.ts";
import { cached, entryOf, groupBy } from "../core/groups.ts";
import { largest, median, sumOf } from "../core/statistics.ts";
import { medianOfOthers, timesByName } from "./load-balance.ts";
import { matchingOf } from "./matching.ts";
import { rankSteps, type RankStep } from "./ranks.ts";

/** A rank must hold the others up for this share of a step, in this share of the steps. */
const [OF_A_STEP, OF_THE_STEPS] = [0.05, 0.75];
const FEWEST_STEPS = 2;
/** Student's t at 95% on one side, for 2, 3, 4 and more steps. */
const CRITICAL = [6.3, 2.9, 2.4, 2.1];
/** Among many ranks some are always last. One must also lie this many deviations from the rest. */
const [MANY, APART] = [5, 3];
/** An activity that explains this share of the delay can be named for it. */
const EXPLAINS = 0.5;

export interface Straggler {
  rank: number;
  delay: number;
  share: number;
  steps: number;
  activity: string | null;
  excess: number | null;
}

interface Lateness {
  delay: number;
  dur: number;
  isClear: boolean;
}

/** The rank that the others wait for waits least itself. No clock is needed for that, and a wait that hides behind work costs nothing. */
function latenessIn(steps: RankStep[]): Lateness[] {
  const [exposed, waits] = [steps.map((one) => one.exposed), steps.map((one) => one.wait!)];
  const [dur, middles] = [
    median(steps.map((one) => one.dur))!,
    [exposed, waits].map((all) => median(all)!),
  ];
  const isMany = steps.length >= MANY;
  const deviation = isMany ? 1.48 * median(exposed.map((one) => Math.abs(one - middles[0])))! : 0;
  return steps.map((_, i) => {
    const delay = Math.min(
      ...[exposed, waits].map(
        (all, kind) => (steps.length > 32 ? middles[kind] : medianOfOthers(all, i)) - all[i],
      ),
    );
    return { delay, dur, isClear: delay > Math.max(OF_A_STEP * dur, APART * deviation) };
  });
}

function isSteady(all: Lateness[]): boolean {
  if (
    all.length < FEWEST_STEPS ||
    all.filter(({ isClear }) => isClear).length < OF_THE_STEPS * all.length
  )
    return false;
  // One huge delay is more evidence, and must not count as scatter.
  const cap = 2 * median(all.map(({ delay }) => delay))!;
  const delays = all.map(({ delay }) => Math.min(delay, cap));
  const mean = sumOf(delays, Number) / all.length;
  const error = Math.sqrt(
    sumOf(delays, (delay) => (delay - mean) ** 2) / (all.length - 1) / all.length,
  );
  return mean > error * CRITICAL[Math.min(all.length - FEWEST_STEPS, CRITICAL.length - 1)];
}

/** The one kernel or operator that explains the delay by itself, or else the shortest range around what does. */
function activityFinder(
  run: RunData,
): (rank: number, delay: number) => Pick<Straggler, "activity" | "excess"> {
  const [kernels, selves, totals] = [
    timesByName(run, "kernels", "total"),
    timesByName(run, "operators", "selfCpu"),
    timesByName(run, "operators", "totalCpu"),
  ];
  return (rank, delay) => {
    const [ownKernels, ownSelves, ownTotals] = [kernels, selves, totals].map(({ ranks, times }) => {
      const i = ranks.indexOf(rank);
      const heavy = [...times].filter(([, all]) => all[i] >= EXPLAINS * delay);
      return heavy
        .map(([activity, all]) => ({
          activity,
          time: all[i],
          excess: all[i] - medianOfOthers(all, i),
        }))
        .filter(({ excess }) => excess >= EXPLAINS * delay);
    });
    const found =
      largest(ownKernels, ({ excess }) => excess) ??
      largest(ownSelves, ({ excess }) => excess) ??
      largest(ownTotals, ({ time }) => -time);
    return { activity: found?.activity ?? null, excess: found?.excess ?? null };
  };
}

export const verdictOn = cached((run: RunData): { found: Straggler[]; note: string } => {
  const { roots } = matchingOf(run);
  // In the first step, the others wait for whichever rank began recording last.
  const judged = rankSteps(run).filter(
    ({ member, step, wait }) => wait !== null && step !== member.summary.steps[0].step,
  );
  const byRank = new Map<number, Lateness[]>();
  for (const together of groupBy(
    judged,
    ({ member, step }) => `${member.span} ${step} ${roots.get(member)!.rank}`,
  ).values()) {
    if (together.length < 2) continue;
    for (const [i, lateness] of latenessIn(together).entries())
      entryOf(byRank, together[i].member.rank, () => []).push(lateness);
  }
  const steps = largest(byRank.values(), ({ length }) => length)?.length ?? 0;
  if (steps < FEWEST_STEPS) {
    const cause = rankSteps(run).some(({ wait }) => wait !== null)
      ? "it takes three steps, since a late start of the recording can explain the first"
      : "no collective is matched between its ranks";
    return { found: [], note: `This run supports no verdict on stragglers: ${cause}.` };
  }
  const late = [...byRank].filter(([, all]) => isSteady(all));
  const activityOf = late.length > 0 ? activityFinder(run) : null;
  const found = late.map(([rank, all]) => {
    const delay = median(all.map((one) => one.delay))!;
    return {
      rank,
      delay,
      share: delay / median(all.map(({ dur }) => dur))!,
      steps: all.filter(({ isClear }) => isClear).length,
      ...activityOf!(rank, delay),
    };
  });
  const basis = `${countOf(steps, "step")}, leaving out the first of each recording`;
  return {
    found: found.sort((a, b) => b.delay - a.delay),
    note:
      found.length > 0 ? `From ${basis}.` : `No rank holds the others up steadily, in ${basis}.`,
  };
});

/**
 * The ranks that hold the others up, the worst first: `rank delay share steps activity excess`. `delay` is
 * what the others lose to it in a typical step. `activity` is what it spends `excess` longer in than they
 * do. It is empty when no rank does so steadily, or the run is too short to tell; its note says which.
 *
 * @example
 * analyze.stragglers(await loadRun("traces/"))
 */
export function stragglers(run: RunHandle, options: Record<string, never> = {}): Table {
  checkOptions("analyze.stragglers", options, []);
  const { found, note } = verdictOn(runOf(run, "analyze.stragglers"));
  return withNote(
    tableOfRows(found, {
      rank: null,
      delay: TIME,
      share: "share",
      steps: "count",
      activity: null,
      excess: TIME,
    }),
    note,
  );
}
