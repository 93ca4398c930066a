import { LIBRARY, type CellMagic } from "./magic.ts";

export const python: CellMagic = {
  summary: "Runs the cell in Python, whose variables last from cell to cell.",
  rewrite(body, rest) {
    if (rest)
      throw new Error(
        "%%python takes no arguments. Put the code on the next line; python.use(path) chooses the interpreter.",
      );
    return { code: `await ${LIBRARY}.python.run(${JSON.stringify(body)}, { show: true })` };
  },
};
