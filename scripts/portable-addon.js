// Builds the native module with clang and without its Linux-only parts, as macOS would have it.
// It prints the module's path, for TRACEBOOK_ADDON.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { filesIn, INCLUDES, root, run, whenChanged } from "./shared.js";
import { ensureTools } from "./tools.js";

const tools = await ensureTools("clang");
if (!tools) process.exit(1);

const addon = ".tools/portable/tracebook.node";
mkdirSync(join(root, addon, ".."), { recursive: true });
const files = filesIn("native", /\.(cc|h)$/);
whenChanged(`${addon}.sources`, [...files, "package-lock.json"], () =>
  run(join(tools, "clang++"), [
    ..."-std=c++17 -shared -fPIC -fvisibility=hidden -DTRACEBOOK_PORTABLE -DNAPI_CPP_EXCEPTIONS".split(
      " ",
    ),
    // This compiler's own library is newer than the one that Node has loaded.
    ..."-static-libstdc++ -Wl,--exclude-libs,ALL".split(" "),
    ...INCLUDES,
    ...files.filter((file) => file.endsWith(".cc")),
    "-o",
    addon,
  ]),
);
console.log(join(root, addon));
