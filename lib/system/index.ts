export { info } from "./info.ts";
export { launch } from "./launch.ts";
export { peak } from "./peak.ts";
export { shell } from "./shell.ts";
export { time } from "./time.ts";
