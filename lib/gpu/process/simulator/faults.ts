/** Puts a kernel's bug into words. */
import { excerpt } from "../../../display/excerpt.ts";
import { countOf, formatCount } from "../../../display/format.ts";
import type { Dimensions, Listing } from "../protocol.ts";
import type { Fault, Simulation } from "./native.ts";

/** "In[3], line 4" and that line, with no mark under it. */
export function quoted(
  { source, cell }: Listing,
  line: number | null,
): [place: string, text: string] {
  if (line === null) return ["in a function of CUDA's library", ""];
  return [
    `${cell ? `${cell}, ` : ""}line ${line}`,
    `\n${excerpt(source, { line, column: 0 }).split("\n")[0]}`,
  ];
}

const coordinates = (number: number, [x, y]: Dimensions): string =>
  `(${number % x}, ${Math.floor(number / x) % y}, ${Math.floor(number / x / y)})`;

export function faultText(
  name: string,
  fault: Fault,
  simulation: Simulation,
  listing: Listing,
): string {
  const { code, grid, block, globals, shared } = simulation;
  const { kind, space, region, offset, bytes, text } = fault;
  const [line, otherLine] = [fault.instruction, fault.otherInstruction].map(
    (at) => code[at]?.line ?? null,
  );
  const [place, source] = quoted(listing, line);
  const other = `thread ${coordinates(fault.otherThread, block)}`;
  const there = otherLine === null ? "" : ` on line ${otherLine}`;
  const owner =
    space === "shared"
      ? shared[region]
      : space === "global" &&
        globals[region] && { name: globals[region].name, bytes: globals[region].data.length };
  const what = owner
    ? `${countOf(bytes, "byte")} at offset ${formatCount(offset)} of ${owner.name}`
    : countOf(bytes, "byte");
  const race = (verb: string, otherVerb: string): string =>
    `${verb} ${what}, which ${other} ${otherVerb}${there} with no barrier between. That is a race in shared memory: add __syncthreads(), or __syncwarp() within a warp`;
  const outside = (): string => {
    if (space === "local") return `${text} ${what} outside its local arrays`;
    if (!owner) return `${text} ${what} through a pointer that is null, or in no buffer`;
    const hint = space === "shared" && region === 0 ? ". The launch's sharedBytes sets that" : "";
    return `${text} ${what}, which has ${countOf(owner.bytes, "byte")}. That is out of bounds${hint}`;
  };
  const sentences: Record<string, () => string> = {
    outside,
    misaligned: () =>
      `${text} ${what}. That is misaligned: the address must be a multiple of ${bytes}`,
    "read-only": () => `writes ${what}, which is read-only`,
    unwritten: () => `reads ${what}, which nothing wrote. Shared memory does not start as zeros`,
    "read after write": () => race("reads", "wrote"),
    "write after read": () => race("writes", "read"),
    "write after write": () => race("writes", "also wrote"),
    barrier: () =>
      `waits at a barrier that only some threads reach: ${other} ${fault.otherInstruction < 0 ? "has ended" : `waits at another${there}`}. Every thread of a block must reach the same __syncthreads()`,
    "lanes apart": () => "waits for lanes of its warp that are in the mask, and never come here",
    "not in mask": () => "calls a warp function with a mask that leaves itself out",
    "too deep": () => "is more than 255 calls deep",
    assert: () => `fails the assertion ${text}`,
    trap: () => "traps",
  };
  const more = otherLine !== null && otherLine !== line ? quoted(listing, otherLine)[1] : "";
  return `${name}, ${place}: thread ${coordinates(fault.thread, block)} of block ${coordinates(fault.block, grid)} ${sentences[kind]()}.${source}${more}`;
}
