#!/usr/bin/env node
// npm links commands before anything is built, so this file stands in for the compiled one.
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const at = (path) => new URL(`../${path}`, import.meta.url);
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** From a git URL with scripts blocked, npm keeps no sources to build. Its lock file says where they are. */
function remedy() {
  if (existsSync(at("tsconfig.json")))
    return `cd ${quoted(fileURLToPath(at("")))} && npm run build`;
  let source = "GIT_URL";
  try {
    const { packages } = JSON.parse(readFileSync(at("../.package-lock.json"), "utf8"));
    source = quoted(packages["node_modules/tracebook"].resolved);
  } catch {
    // Another package manager installed it.
  }
  return `npm install "./$(npm pack --silent --ignore-scripts=false ${source} | tail -n 1)"`;
}

const main = at("dist/kernel/cli/main.js");
if (!existsSync(main)) {
  console.error(`tracebook is not built, since its scripts have not run. Run:\n${remedy()}`);
  process.exit(1);
}
await import(main.href);
