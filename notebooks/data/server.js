// Six requests with NVTX ranges, for the course. server-nvtx.json.gz is its recording by
//   nsys profile --trace=nvtx --sample=none -o server node server.js
//   tracebook convert server.nsys-rep server-nvtx.json.gz
import { gzipSync } from "node:zlib";
import { capture } from "tracebook";

const body = JSON.stringify(Array.from({ length: 20000 }, (_, id) => ({ id, group: id % 97 })));
/** @type {number[] | undefined} */
let table;

for (let request = 0; request < 6; request++) {
  capture.range("request", () => {
    /** @type {{ id: number }[]} */
    const rows = capture.range("parse", () => JSON.parse(body));
    const scores = capture.range("score", () => {
      // Only the first request pays for this.
      const known = (table ??= Array.from({ length: 300000 }, Math.random).sort((a, b) => a - b));
      return rows.map(({ id }) => known[id]);
    });
    capture.range("compress", () => gzipSync(JSON.stringify(scores)));
  });
}
