// Formatters, linters, the type checker and the check of import directions. --fix rewrites files.
import { join } from "node:path";
import { filesIn, INCLUDES, run } from "./shared.js";
import { ensureTools } from "./tools.js";

const fix = process.argv.includes("--fix");
const tools = await ensureTools("lint");
if (!tools) process.exit(1);

/** @type {(name: string, ...args: string[]) => void} */
const npmTool = (name, ...args) => run(join("node_modules/.bin", name), args);

const native = ["lib", "native", "test"].flatMap((folder) => filesIn(folder, /\.(cc|cu|h)$/));
const python = ["lib", "notebooks", "test"].flatMap((folder) => filesIn(folder, /\.py$/));

npmTool("prettier", fix ? "--write" : "--check", "--log-level=warn", ".");
run(join(tools, "clang-format"), [...(fix ? ["-i"] : ["--dry-run", "--Werror"]), ...native]);
run(join(tools, "ruff"), ["format", "--quiet", ...(fix ? [] : ["--diff"]), ...python]);
run(join(tools, "ruff"), ["check", "--quiet", ...(fix ? ["--fix"] : []), ...python]);
for (const project of ["scripts", "lib/plot/browser"])
  run(process.execPath, ["node_modules/typescript/bin/tsc", "--project", project]);
npmTool("eslint", "--max-warnings=0", ...(fix ? ["--fix"] : []));
npmTool("depcruise", "lib", "kernel");

// The files in test/gpu/ need NVIDIA's headers, and get their warnings when the tests build them.
// Not part of the build itself, where a user's newer compiler may know warnings that ours does not.
run(process.env.CXX ?? "c++", [
  ..."-std=c++17 -fsyntax-only -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Werror".split(
    " ",
  ),
  "-DNAPI_CPP_EXCEPTIONS",
  ...INCLUDES,
  ...native.filter((file) => file.endsWith(".cc") && !/^(native\/simdjson|test\/gpu)/.test(file)),
]);
