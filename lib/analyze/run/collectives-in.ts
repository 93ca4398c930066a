/** Finds the collectives of one trace. */
import { Kind } from "../../model/kinds.ts";
import type { Collective } from "../../model/run-data.ts";
import { NONE } from "../../model/trace-data.ts";
import type { TraceView } from "../../model/view.ts";
import { argumentReader, nameAt } from "../core/arguments.ts";
import { roleReader } from "../core/host-roles.ts";
import { firstPassing } from "../core/intervals.ts";
import { bytesOf, tensorOf } from "../efficiency/tensors.ts";

const NAMES: [RegExp, string][] = [
  [/all_?to_?all/i, "all_to_all"],
  [/reduce_?scatter/i, "reduce_scatter"],
  [/barrier/i, "barrier"],
  [/all_?reduce/i, "all_reduce"],
  [/all_?gather/i, "all_gather"],
  [/broadcast/i, "broadcast"],
  [/send|recv/i, "send_recv"],
  [/reduce/i, "reduce"],
  [/gather/i, "gather"],
  [/scatter/i, "scatter"],
];
const ELEMENT_BYTES: [RegExp, number][] = [
  [/^ComplexDouble$/, 16],
  [/^(Double|Long|UInt64|ComplexFloat)$/, 8],
  [/^(Float|Int|UInt32)$/, 4],
  [/^(Half|BFloat16|Short|UInt16)$/, 2],
  [/^(Byte|Char|Bool|Float8.*)$/, 1],
];

/** NCCL's ranges only launch a kernel. Those of other back ends last as long as the collective. */
export function hostCollectiveReader({ data }: TraceView): (row: number) => boolean {
  const roleOf = roleReader(data);
  return (row) => roleOf(row) === "collective" && !/^(nccl|xccl):/.test(nameAt(data, row)!);
}

/** `rows` are the communication kernels and the host's collectives. The result is in the order of asking.
 * Kernels before `firstLaunched` were asked for before the recording began, and so are in no step. */
export function collectivesIn(
  view: TraceView,
  rows: number[],
  firstLaunched: number,
): Collective[] {
  const { data } = view;
  const { slices } = data;
  const roleOf = roleReader(data);
  const keys = [
    "Collective name",
    "Process Group Name",
    "Process Group Ranks",
    "Group size",
    "In msg nelems",
    "Out msg nelems",
    "dtype",
    "Input Dims",
    "Input type",
  ];
  const readers = new Map(keys.map((key) => [key, argumentReader(data, key)]));
  const info = data.meta.distributedInfo as
    { world_size?: unknown; pg_count?: unknown } | undefined;
  const askedAt = (row: number): number =>
    slices.ts[slices.launch[row] === NONE ? row : slices.launch[row]];
  const isEarlier = (row: number): boolean => view.kind[row] === Kind.kernel && row < firstLaunched;
  const stepAt = (time: number): number | null => {
    const step =
      view.steps[firstPassing(view.steps.length, (i) => slices.ts[view.steps[i].row] > time) - 1];
    return step && time <= slices.ts[step.row] + slices.dur[step.row] ? step.number : null;
  };

  return rows
    .filter((row) => slices.dur[row] >= 0)
    .sort((a, b) => Number(isEarlier(b)) - Number(isEarlier(a)) || askedAt(a) - askedAt(b))
    .map((row) => {
      // The facts are on the kernel, or on the few slices around its launch.
      const chain = [row];
      for (
        let at = view.kind[row] === Kind.kernel ? slices.launch[row] : NONE;
        at !== NONE && chain.length < 6;
        at = slices.parent[at]
      )
        chain.push(at);
      const fact = (key: string): unknown =>
        chain.map(readers.get(key)!).find((value) => value !== null && value !== "");
      const range = chain.find((one) => roleOf(one) === "collective");
      const titles = [
        fact("Collective name"),
        ...[range ?? row, row].map((one) => nameAt(data, one)),
      ].map(String);
      const name =
        titles.map((title) => NAMES.find(([pattern]) => pattern.test(title))?.[1]).find(Boolean) ??
        "other";
      const group = fact("Process Group Name") as string | number | undefined;
      const size =
        Number(
          fact("Group size") ?? (Number(info?.pg_count ?? 1) === 1 ? info?.world_size : NaN),
        ) || null;

      const width =
        ELEMENT_BYTES.find(([pattern]) => pattern.test(String(fact("dtype"))))?.[1] ?? NaN;
      let bytes = width * Math.max(Number(fact("In msg nelems")), Number(fact("Out msg nelems")));
      if (Number.isNaN(bytes) && range !== undefined) {
        const [shapes, types] = ["Input Dims", "Input type"].map(
          (key) => readers.get(key)!(range) as unknown[] | null,
        );
        const tensors = Array.isArray(shapes)
          ? shapes.map((shape, i) => tensorOf(shape, types?.[i], undefined))
          : [];
        // Its input is one rank's share, and a size is by custom the whole.
        if (tensors.length > 0 && tensors.every(Boolean))
          bytes = bytesOf(...tensors) * (name === "all_gather" ? (size ?? NaN) : 1);
      }
      return {
        name,
        group: String(group ?? (range === undefined ? "nccl" : nameAt(data, range)!.split(":")[0])),
        isGrouped: group !== undefined || fact("Process Group Ranks") !== undefined,
        members: (JSON.stringify(fact("Process Group Ranks")) as string | undefined) ?? null,
        size,
        step: isEarlier(row) ? null : stepAt(askedAt(row)),
        ts: slices.ts[row],
        dur: slices.dur[row],
        bytes: Number.isFinite(bytes) ? bytes : null,
      };
    });
}
