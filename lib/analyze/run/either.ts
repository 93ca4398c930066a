/** The analyses that take a Trace or a Run. */
import { RunHandle } from "../../model/run-data.ts";
import type { Table } from "../../model/table/table.ts";
import type { TraceHandle } from "../../model/view.ts";
import type { RulesOption } from "../core/kernel-names.ts";
import { findings as findingsOfTrace, type FindingsOptions } from "../diagnosis/findings.ts";
import { operators as operatorsOfTrace, type OperatorsOptions } from "../origin/operators.ts";
import { gpuTime as gpuTimeOfTrace, type GpuTimeOptions } from "../time/gpu-time.ts";
import { kernels as kernelsOfTrace, type KernelsOptions } from "../time/kernels.ts";
import { steps as stepsOfTrace } from "../time/steps.ts";
import { findingsOfRun } from "./findings.ts";
import { checkedRun, tableOfRun } from "./tables.ts";

type Source = TraceHandle | RunHandle;

/**
 * Why the program is slow, the largest `gain` first: `code gain share confidence message remedy source
 * slices`. `gain` is the time in a typical step that the cause accounts for, in microseconds, and so the
 * most that curing it can save. No time is blamed twice. An empty table means that nothing stands out.
 * For a Run it has every rank's rows, with `rank` and `span`, and the code `straggler`.
 *
 * @example
 * analyze.findings(trace)
 */
export const findings = (trace: Source, options: FindingsOptions = {}): Table =>
  trace instanceof RunHandle
    ? findingsOfRun(checkedRun("analyze.findings", trace, options))
    : findingsOfTrace(trace, options);

/**
 * Each step, stretched to the end of the device work that it launched: `step ts dur hostDur`, and
 * the parts that add up to `dur`: `kernel memcpy memset communication runtime dataLoader cpu other`.
 * Each instant counts for the first of those that is active. A trace without steps is one step.
 * For a Run it has every rank's rows, with `rank` and `span`.
 *
 * @example
 * analyze.steps(trace).rollup({ typical: op.median("dur") })
 */
export const steps = (trace: Source, options: RulesOption = {}): Table =>
  trace instanceof RunHandle ? tableOfRun("steps", trace, options) : stepsOfTrace(trace, options);

/**
 * How each device spent its time: `device span busy idle compute communication memory overlap`, in
 * microseconds. `span` runs from the first start of work to the last end. The others are lengths of
 * unions, so work on several streams at once counts once. `overlap` is compute during communication.
 * For a Run it has every rank's rows, with `rank`, and `runSpan` for the number of the recording.
 *
 * @example
 * analyze.gpuTime(trace).derive({ exposed: d => d.communication - d.overlap })
 */
export const gpuTime = (trace: Source, options: GpuTimeOptions = {}): Table =>
  trace instanceof RunHandle
    ? tableOfRun("gpuTime", trace, options)
    : gpuTimeOfTrace(trace, options);

/**
 * GPU kernels by name, the largest total first: `name calls total mean min max stdev share category
 * tensorCores grid block registers sharedBytes blocksPerSm occupancy`. Times are microseconds.
 * Copies and memsets are not kernels.
 * For a Run it has every rank's rows, with `rank` and `span`.
 *
 * @example
 * analyze.kernels(trace, { by: "category", rules: { moe: /routing|expert/ } })
 */
export const kernels = (trace: Source, options: KernelsOptions = {}): Table =>
  trace instanceof RunHandle
    ? tableOfRun("kernels", trace, options)
    : kernelsOfTrace(trace, options);

/**
 * Operators and annotations, counted as PyTorch's `key_averages()` does: `name calls selfCpu
 * totalCpu selfDevice totalDevice`, in microseconds, sorted by `selfDevice` and then `selfCpu`.
 * Self times add up; totals include what a call holds. Device times are null in a CPU-only trace.
 * For a Run it has every rank's rows, with `rank` and `span`.
 *
 * @example
 * analyze.operators(trace, { by: "source" })
 */
export const operators = (trace: Source, options: OperatorsOptions = {}): Table =>
  trace instanceof RunHandle
    ? tableOfRun("operators", trace, options)
    : operatorsOfTrace(trace, options);
