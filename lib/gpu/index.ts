export { sequence } from "./call.ts";
export { check } from "./check/check.ts";
export { compile } from "./compile.ts";
export { count } from "./count/count.ts";
export { example } from "./examples/example.ts";
export { inspect } from "./inspect/inspect.ts";
export { devices, open } from "./open.ts";
export { tune } from "./tune/tune.ts";
