import type { CellMagic } from "./magic.ts";

export const profile: CellMagic = {
  summary:
    "Runs the cell once, and shows where its time went; %%profile heap shows its allocations.",
  rewrite(body, rest) {
    if (!/^(heap)?$/.test(rest))
      throw new Error("%%profile takes only the word heap. Put the code on the next line.");
    return { code: body, runIn: rest ? "capture.heap" : "capture.cpu" };
  },
};
