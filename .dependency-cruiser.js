/** The folders of lib/ that each may import. The files directly in lib/ are open to all. */
const ALLOWED = {
  api: ["plot", "analyze", "formats", "model", "display"],
  plot: ["analyze", "model", "display"],
  analyze: ["model", "display"],
  formats: ["model", "display"],
  model: ["display"],
  gpu: ["bench", "capture", "api", "plot", "analyze", "model", "python", "os", "display"],
  bench: ["api", "plot", "analyze", "formats", "model", "system", "python", "os", "display"],
  capture: ["api", "plot", "analyze", "formats", "model", "system", "python", "os", "display"],
  system: ["formats", "model", "python", "os", "display"],
  python: ["model", "os", "display"],
  run: ["api", "analyze", "formats", "model", "os", "display"],
  os: ["display"],
  samples: ["display"],
  display: [],
};

const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    rule("no-cycle", {}, { circular: true }),
    rule("lib-never-imports-kernel", { path: "^lib/" }, { path: "^kernel/" }),
    rule("nothing-in-lib-imports-its-entry", { path: "^lib/" }, { path: "^lib/index" }),
    rule("basics-stand-alone", { path: "^lib/(?!index)[^/]+$" }, { path: "^lib/.+/" }),
    rule(
      "every-folder-has-a-place",
      { path: `^lib/(?!(${Object.keys(ALLOWED).join("|")})/).+/` },
      {},
    ),
    ...Object.entries(ALLOWED).map(([folder, allowed]) =>
      rule(
        `direction-of-${folder}`,
        { path: `^lib/${folder}/` },
        { path: `^lib/(?!(${[folder, ...allowed].join("|")})/).+/` },
      ),
    ),
    rule(
      "runner-stays-small",
      { path: "^kernel/runner/" },
      { path: "^(kernel/(supervisor|protocol|cli)|lib/(?!display).+)/" },
    ),
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
