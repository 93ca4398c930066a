export { info } from "./info.ts";
export { shell } from "./shell.ts";
export { time } from "./time.ts";
