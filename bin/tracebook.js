#!/usr/bin/env node
// npm links commands before anything is built, so this file stands in for the compiled one.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const at = (path) => new URL(`../${path}`, import.meta.url);
const main = at("dist/kernel/cli/main.js");
if (!existsSync(main)) {
  console.error(
    existsSync(at("tsconfig.json"))
      ? `tracebook is not built. Run "npm run build" in ${fileURLToPath(at(""))}.`
      : 'tracebook is not built: npm ran none of its scripts. Run "npm pack" in a clone of it, and install the tarball that makes.',
  );
  process.exit(1);
}
await import(main.href);
