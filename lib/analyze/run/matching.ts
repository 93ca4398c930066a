/** Matches each collective across the ranks of its group, and puts the ranks on one clock. */
import type { Collective, Member, RunData } from "../../model/run-data.ts";
import { cached, entryOf, groupBy } from "../core/groups.ts";
import { median } from "../core/statistics.ts";

export interface Part {
  member: Member;
  collective: Collective;
}

export interface Clock {
  /** How far this rank's clock is ahead of the first's. Null where no collective ties them. */
  offset: number | null;
  /** The median distance of one collective's estimate from that. */
  error: number | null;
  collectives: number;
}

export interface Matching {
  matches: Part[][];
  /** For each matched collective, its parts and the shortest of their lengths. */
  matchOf: Map<Collective, { parts: Part[]; transfer: number }>;
  clocks: Map<Member, Clock>;
  /** For each member, the first of those that collectives tie it to. */
  roots: Map<Member, Member>;
  unmatched: number;
}

/** No rank can end one of these before all have begun it. So they end at nearly one moment. */
export const isSynchronising = ({ name }: Collective): boolean =>
  /^(all_|reduce_scatter|barrier)/.test(name);

const endOf = ({ member, collective }: Part): number =>
  member.start + collective.ts + collective.dur;

/** The job has several groups, and these do not say which is theirs. So they may be different collectives. */
export const isGuess = (parts: Part[]): boolean =>
  parts.some(({ member, collective }) => member.summary.hasSubgroups && collective.size === null);

/** Whether all were under way at one moment, give or take a share of the longest. */
function coincide(parts: Part[], shiftOf: (member: Member) => number, share: number): boolean {
  let [lastStart, firstEnd, slack] = [-Infinity, Infinity, 50];
  for (const part of parts) {
    const { dur } = part.collective;
    const end = endOf(part) - shiftOf(part.member);
    [lastStart, firstEnd] = [Math.max(lastStart, end - dur), Math.min(firstEnd, end)];
    slack = Math.max(slack, dur * share);
  }
  return lastStart <= firstEnd + slack;
}

/** Within a step, by name and size, and then in order. Where the ranks differ in how many they have, the order proves nothing. */
function candidatesIn(members: Member[]): Part[][] {
  const parts = members.flatMap((member) =>
    member.summary.collectives.map((collective) => ({ member, collective })),
  );
  const groups = groupBy(
    parts.filter(({ collective }) => collective.name !== "send_recv"),
    ({ collective }) => `${collective.group} ${collective.members}`,
  );
  return [...groups.values()].flatMap((group) => {
    const ranks = new Set(group.map(({ member }) => member)).size;
    const alike = groupBy(
      group,
      ({ collective: { step, name, bytes } }) =>
        `${step} ${name} ${/^(all_reduce|broadcast)$/.test(name) && bytes}`,
    );
    return [...alike.values()].flatMap((own) => {
      const lists = [...groupBy(own, ({ member }) => member).values()];
      const isComplete =
        ranks > 1 &&
        lists.length === ranks &&
        lists.every(({ length }) => length === lists[0].length);
      return isComplete ? lists[0].map((_, i) => lists.map((list) => list[i])) : [];
    });
  });
}

/** Spreads out from the lowest rank, through the groups that ranks share. */
function align(
  members: Member[],
  matches: Part[][],
  { clocks, roots }: Matching,
): Map<Member, number> {
  const shifts = new Map<Member, number>();
  const tied = new Set(matches.flatMap((parts) => parts.map(({ member }) => member)));
  for (const root of members) {
    if (shifts.has(root)) continue;
    const isFirst = root === members[0];
    shifts.set(root, 0);
    roots.set(root, root);
    clocks.set(root, { offset: isFirst ? 0 : null, error: null, collectives: 0 });
    for (let found = Number(tied.has(root)); found > 0;) {
      const estimates = new Map<Member, number[]>();
      for (const parts of matches) {
        const known = parts.find(({ member }) => roots.get(member) === root);
        if (!known) continue;
        const end = endOf(known) - shifts.get(known.member)!;
        for (const part of parts)
          if (!shifts.has(part.member))
            entryOf(estimates, part.member, () => []).push(endOf(part) - end);
      }
      for (const [member, own] of estimates) {
        const offset = median(own)!;
        const error = own.length > 1 ? median(own.map((one) => Math.abs(one - offset))) : null;
        shifts.set(member, offset);
        roots.set(member, root);
        clocks.set(
          member,
          isFirst
            ? { offset, error, collectives: own.length }
            : { offset: null, error: null, collectives: 0 },
        );
      }
      found = estimates.size;
    }
  }
  return shifts;
}

export const matchingOf = cached((run: RunData): Matching => {
  const matching: Matching = {
    matches: [],
    matchOf: new Map(),
    clocks: new Map(),
    roots: new Map(),
    unmatched: 0,
  };
  for (const members of groupBy(run.members, ({ span }) => span).values()) {
    // A guess must hold by the ranks' own clocks. Moving a clock to make it fit would prove nothing.
    const candidates = candidatesIn(members).filter(
      (parts) => !isGuess(parts) || coincide(parts, () => 0, 0),
    );
    const shifts = align(
      members,
      candidates.filter(([{ collective }]) => isSynchronising(collective)),
      matching,
    );
    for (const parts of candidates) {
      if (
        isSynchronising(parts[0].collective) &&
        !coincide(parts, (member) => shifts.get(member)!, 1 / 4)
      )
        continue;
      matching.matches.push(parts);
      const transfer = parts.reduce(
        (least, { collective }) => Math.min(least, collective.dur),
        Infinity,
      );
      const match = { parts, transfer };
      for (const { collective } of parts) matching.matchOf.set(collective, match);
    }
    for (const { summary } of members.length > 1 ? members : [])
      matching.unmatched += summary.collectives.filter(
        (one) => one.name !== "send_recv" && !matching.matchOf.has(one),
      ).length;
  }
  return matching;
});

/** Where a member's origin is on the run's clock. */
export const startOf = (run: RunData, member: Member): number =>
  member.start - (matchingOf(run).clocks.get(member)!.offset ?? 0);
