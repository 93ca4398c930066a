// Builds the native module, if its sources have changed or it does not load on this machine.
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { filesIn, root, run, whenChanged } from "./shared.js";

// A package brings the module of the machine that packed it. One that does not suit may crash its process.
const addon = join(root, "build/Release/tracebook.node");
if (
  existsSync(addon) &&
  spawnSync(process.execPath, ["-e", "require(process.argv[1])", addon]).status !== 0
)
  rmSync(addon);
if (!existsSync(addon)) rmSync(join(root, "build/Release/.sources"), { force: true });

whenChanged("build/Release/.sources", ["binding.gyp", ...filesIn("native", /\.(cc|h)$/)], () => {
  console.error("Building the native module.");
  const nodeFolder = join(process.execPath, "../..");
  // Most installs of Node come with its headers. Otherwise node-gyp downloads them.
  const headers = existsSync(join(nodeFolder, "include/node/node_api.h"))
    ? `--nodedir=${nodeFolder}`
    : `--devdir=${join(root, ".tools/node-headers")}`;
  const gyp = createRequire(import.meta.url).resolve("node-gyp/bin/node-gyp.js");
  run(
    process.execPath,
    [gyp, "configure", "build", "--jobs=max", "--loglevel=error", headers],
    "The native module did not build. It needs a C++17 compiler, make and Python 3.",
  );
});
