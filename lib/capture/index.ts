export { bottleneck } from "./bottleneck.ts";
export { cpu, heap } from "./js/profiles.ts";
export { range, record } from "./js/record.ts";
export { command } from "./native/command.ts";
export { nsys } from "./nsys.ts";
export { pyspy } from "./pyspy.ts";
export { threads } from "./threads/threads.ts";
export { torch } from "./torch.ts";
