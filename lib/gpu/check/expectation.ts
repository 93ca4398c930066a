/** What a call should write, worked out once, and checking a call against that. */
import { inspect } from "node:util";
import { formatCount } from "../../display/format.ts";
import { gridText } from "../../display/grid.ts";
import { checkFunction, checkOptions, TracebookError } from "../../error.ts";
import { nameOf, type Allocation } from "../allocations.ts";
import { heldBy, type DeviceBuffer } from "../buffer.ts";
import { isFloat, typeOfArray, type ArrayOf, type Numbers } from "../elements.ts";
import { runJob, type Job } from "../job.ts";
import type { Turn } from "../turn.ts";
import type { Place } from "../place.ts";
import { checkUsable, read } from "../transfer.ts";
import { compareValues, poisonFor, type Comparison, type Tolerance } from "./compare.ts";

type Output = Numbers | number | bigint;
type Contents<Inputs> = {
  -readonly [I in keyof Inputs]: Inputs[I] extends DeviceBuffer<infer Type> ? ArrayOf<Type> : never;
};

export interface Expected<Inputs extends readonly DeviceBuffer[] = readonly DeviceBuffer[]> {
  /** The buffers whose contents the reference gets. List an output here too if the kernel reads it. */
  inputs: Inputs;
  /** The buffer that the call writes, or a list of them. */
  output: DeviceBuffer | readonly DeviceBuffer[];
  /** Gives the output's values, or a list of each output's. */
  reference(
    ...contents: Contents<Inputs>
  ): Output | readonly Output[] | Promise<Output | readonly Output[]>;
  tolerance?: Tolerance;
}

export const EXPECTED_OPTIONS = ["inputs", "output", "reference", "tolerance"];

export interface Expectation {
  place: Place;
  tolerance: Tolerance;
  outputs: { buffer: DeviceBuffer; allocation: Allocation; values: Numbers; isPoisoned: boolean }[];
}

export async function expectationOf(
  call: string,
  expected: Expected,
  signal: AbortSignal,
): Promise<Expectation> {
  const refuse = (text: string): never => {
    throw new TracebookError("bad-argument", `${call}: ${text}.`);
  };
  const { inputs, output, tolerance = {} } = expected;
  const outputs = [output].flat();
  if (
    !Array.isArray(inputs) ||
    outputs.length === 0 ||
    ![...(inputs as unknown[]), ...outputs].every(heldBy)
  )
    refuse(
      "it needs buffers and a function, as in { inputs: [x], output: y, reference: (xs) => xs.map(Math.sqrt) }",
    );
  checkFunction(`${call}: reference`, (expected as { reference: unknown }).reference);
  checkOptions(`${call}: tolerance`, tolerance, ["relative", "absolute"]);
  if (!Object.values(tolerance).every((amount) => Number.isFinite(amount) && amount >= 0))
    refuse("a tolerance must be a number of 0 or more");
  const contents = [];
  for (const input of expected.inputs) contents.push(await input.download({ signal }));
  const given = await expected.reference(...contents);
  const lists = (Array.isArray(output) ? given : [given]) as Output[];
  if (lists?.length !== outputs.length)
    refuse(`the reference must give a list of ${outputs.length} arrays, one for each output`);
  return {
    place: heldBy(outputs[0])!.place,
    tolerance,
    outputs: outputs.map((buffer, i) => {
      const { allocation } = heldBy(buffer)!;
      const values = (/^(number|bigint)$/.test(typeof lists[i]) ? [lists[i]] : lists[i]) as Numbers;
      const isNumbers =
        typeOfArray(values) ||
        (Array.isArray(values) &&
          Array.from(values).every((one) => /^(number|bigint)$/.test(typeof one)));
      if (!isNumbers)
        refuse(
          `the reference must return the values for ${nameOf(allocation)}, and gave ${inspect(values, { maxArrayLength: 4 })}`,
        );
      if (values.length !== buffer.length)
        refuse(`the reference gave ${formatCount(values.length)} values for ${nameOf(allocation)}`);
      return { buffer, allocation, values, isPoisoned: !inputs.includes(buffer) };
    }),
  };
}

function mismatchText(
  allocation: Allocation,
  { wrong, unwritten, first, relative, absolute }: Comparison,
): string {
  const digits = allocation.type === "float64" ? 16 : 8;
  const shown = (value: number | bigint): string =>
    typeof value === "number" && isFloat(allocation.type)
      ? String(Number(value.toPrecision(digits)))
      : String(value);
  const never =
    unwritten > 0
      ? ` ${unwritten === wrong ? "None of those was" : `${formatCount(unwritten)} of those were never`} written.`
      : "";
  const allowed =
    relative || absolute
      ? ` The tolerance is ${absolute.toPrecision(2)} + ${relative} × |expected|.`
      : "";
  const columns = [
    { title: "index", cells: first.map(({ index }) => String(index)) },
    { title: "expected", cells: first.map(({ expected }) => shown(expected)) },
    {
      title: "actual",
      cells: first.map(({ actual, isUnwritten }) => (isUnwritten ? "not written" : shown(actual))),
    },
  ];
  return `${formatCount(wrong)} of the values in ${nameOf(allocation)} ${wrong === 1 ? "is" : "are"} wrong.${never}${unwritten === wrong ? "" : allowed}\n${gridText(columns)}`;
}

/** Poisons the outputs, runs the call, and gives the largest error. Throws "different-results". */
export async function verify(
  turn: Turn,
  job: Job,
  { place, outputs, tolerance }: Expectation,
): Promise<number> {
  if (job.place !== place)
    throw new TracebookError(
      "bad-argument",
      `${job.name} runs on another device than its output is on.`,
    );
  for (const { buffer, allocation, isPoisoned } of outputs) {
    checkUsable(allocation);
    if (!job.written.includes(buffer))
      throw new TracebookError(
        "bad-argument",
        `${job.name} cannot write ${nameOf(allocation)}: that is no argument of it, or a read-only one.`,
      );
    if (isPoisoned && allocation.bytes > 0)
      await turn.ask("fill", allocation.id, poisonFor(allocation.type));
  }
  await runJob(turn, job);
  const complaints = [];
  let largestError = 0;
  for (const { allocation, values, isPoisoned } of outputs) {
    const comparison = compareValues(
      await read(turn, allocation),
      allocation.type,
      values,
      isPoisoned,
      tolerance,
    );
    largestError = Math.max(largestError, comparison.largestError);
    if (comparison.wrong === 0) continue;
    complaints.push(mismatchText(allocation, comparison));
    if (
      isPoisoned &&
      comparison.wrong === allocation.length &&
      comparison.first.every(({ actual }) => Number.isNaN(actual))
    )
      complaints.push(
        "The output was filled with NaN beforehand. If the kernel reads it or adds to it, list it among the inputs too.",
      );
  }
  if (complaints.length === 0) return largestError;
  throw new TracebookError(
    "different-results",
    `${job.name}, on ${place.link.info.name}: ${complaints.join("\n")}`,
  );
}
