import { countOf } from "../../display/format.ts";
import { tableOfRows, withNote, type Table } from "../../model/table/table.ts";
import { NONE } from "../../model/trace-data.ts";
import type { TraceHandle } from "../../model/view.ts";
import { checkedView, TIME } from "../core/call.ts";
import { categoryReader, type RulesOption } from "../core/kernel-names.ts";
import { contentsOf } from "../core/recorded.ts";
import { ratio } from "../core/statistics.ts";
import { spanLength } from "../core/step-spans.ts";
import { descending } from "../core/sum.ts";
import { ancestorReader, checkLibraries, type LibrariesOption } from "../origin/ancestors.ts";
import { setArtefactsAside, withDoubts } from "./allowances.ts";
import { dataLoader } from "./rules/data-loader.ts";
import { exposedCommunication } from "./rules/exposed-communication.ts";
import { fusableElementwise } from "./rules/fusable-elementwise.ts";
import { hostBound } from "./rules/host-bound.ts";
import { hostSync } from "./rules/host-sync.ts";
import { hotKernel } from "./rules/hot-kernel.ts";
import { hotOperator } from "./rules/hot-operator.ts";
import { lowOccupancy } from "./rules/low-occupancy.ts";
import { memoryCopies } from "./rules/memory-copies.ts";
import { memoryPressure } from "./rules/memory-pressure.ts";
import { noTensorCores } from "./rules/no-tensor-cores.ts";
import { recompilation } from "./rules/recompilation.ts";
import { stepVariance } from "./rules/step-variance.ts";
import { ranked, Scene, time, timeOf, type Finding, type Rule } from "./scene.ts";
import { surveySteps } from "./step-survey.ts";

/** Specific causes come first, so that a general one gets only the time that they leave. */
const RULES: readonly Rule[] = [
  dataLoader,
  recompilation,
  exposedCommunication,
  memoryPressure,
  memoryCopies,
  noTensorCores,
  lowOccupancy,
  fusableElementwise,
  hotKernel,
  hotOperator,
  hostSync,
  hostBound,
  stepVariance,
];

/** The columns of a finding that a report shows. */
export interface FindingRow extends Pick<Finding, "code" | "confidence" | "message" | "remedy"> {
  gain: number | null;
  share: number | null;
  source: string | null;
}

export interface FindingsOptions extends RulesOption, LibrariesOption {}

/** The slices that a finding rests on, the weightiest first, and the line that has most of their time. */
function evidenceOf(
  { rows, claims }: Finding,
  sourceOf: (row: number) => string | null,
): { slices: number[]; source: string | null } {
  const weighted =
    rows?.map((row, i) => ({ row, time: 1 / (i + 1) })) ??
    claims.map(({ piece, time }) => ({ row: piece.row, time }));
  const known = weighted.filter(({ row }) => row !== NONE);
  const source = ranked(known, ({ row }) => sourceOf(row)).find(({ key }) => key !== null);
  return {
    slices: ranked(known, ({ row }) => row).map(({ key }) => key),
    source: source?.key ?? null,
  };
}

function basisOf(
  { span, survey, data, findings: found }: Scene,
  aside: number,
): (string | false)[] {
  const length = time(spanLength(span));
  const { usedDevice, deviceWork } = contentsOf(data);
  const steps = survey.steady.length;
  return [
    found.length > 0 &&
      found.every(({ code }) => code.startsWith("hot-")) &&
      "No known fault was found: the time goes to computation.",
    found.length === 0 &&
      (usedDevice && !deviceWork
        ? "Nothing was found, but little can be without times for the device's work."
        : "This looks healthy: no known cause takes much of the time, and no operator or kernel stands out."),
    span.row === NONE
      ? `With no steps, gains are of all ${length}; name steps with trace.withSteps(pattern).`
      : `Gains are of step ${span.step} (${length}), ${steps > 1 ? `the median of ${countOf(steps, "step")}` : "the only whole one"}.`,
    aside >= spanLength(span) / 100 &&
      `Shares leave out ${time(aside)} that comes of the recording: see trace.health.`,
  ];
}

const COLUMNS = {
  code: null,
  gain: TIME,
  share: "share",
  confidence: null,
  message: null,
  remedy: null,
  source: null,
  slices: null,
} as const;

/** `analyze.findings` of one trace. run/either.ts has its public description. */
export function findings(trace: TraceHandle, options: FindingsOptions = {}): Table {
  const view = checkedView("analyze.findings", trace, options, { rules: null, libraries: null });
  checkLibraries("analyze.findings", options.libraries);
  const categoryOf = categoryReader("analyze.findings", view.data, options.rules);
  const survey = surveySteps(view);
  if (!survey.typical) return withNote(tableOfRows([], COLUMNS), "Nothing here has a time.");

  const scene = new Scene(view, survey, categoryOf);
  const aside = setArtefactsAside(scene);
  for (const rule of RULES) {
    for (const finding of rule(scene)) {
      scene.take(finding.claims);
      scene.findings.push(finding);
    }
  }
  const sourceOf = ancestorReader(view, "source", options.libraries);
  const results = withDoubts(scene, aside).map((finding) => {
    const gain = finding.gain === undefined ? timeOf(finding.claims) : finding.gain;
    return {
      ...finding,
      ...evidenceOf(finding, sourceOf),
      gain: gain === null ? null : Math.round(gain) / 1000,
      share: ratio(gain, scene.length),
    };
  });
  results.sort((a, b) => descending(a.gain, b.gain));
  return withNote(tableOfRows(results, COLUMNS), ...basisOf(scene, aside.carried + aside.cold));
}
