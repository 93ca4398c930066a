import { dynamo } from "./dynamo.ts";
import type { ResultsFormat } from "./format.ts";
import { googleBenchmark } from "./google-benchmark.ts";
import { hyperfine } from "./hyperfine.ts";
import { own } from "./own.ts";
import { pytestBenchmark } from "./pytest-benchmark.ts";

export const RESULTS_FORMATS: ResultsFormat[] = [
  own,
  pytestBenchmark,
  googleBenchmark,
  hyperfine,
  dynamo,
];
