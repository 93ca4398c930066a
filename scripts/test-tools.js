// A tool that cannot be installed is no failure here: its tests skip and say why, except in CI.
import { ensureTools } from "./tools.js";

for (const name of /** @type {const} */ (["jupyter", "pytorch", "spy", "nsys", "node", "clang"]))
  await ensureTools(name);
