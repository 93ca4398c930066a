// Transposes an n by n matrix.
const TILE = 32;
const ROWS = 8;
const PAD = 1;

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> input: array<f32>;
@group(0) @binding(2) var<storage, read_write> output: array<f32>;

// Neighbouring threads read along a row, but write down a column.
@compute @workgroup_size(TILE, ROWS)
fn transpose_naive(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < n && id.y < n) { output[id.x * n + id.y] = input[id.y * n + id.x]; }
}

// The turn is made in workgroup memory, so both reads and writes go along rows. PAD keeps a column
// of the tile out of a single bank.
var<workgroup> tile: array<array<f32, TILE + PAD>, TILE>;

@compute @workgroup_size(TILE, ROWS)
fn transpose_tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  for (var row = thread.y; row < TILE; row += ROWS) {
    let at = group.xy * TILE + vec2u(thread.x, row);
    if (at.x < n && at.y < n) { tile[row][thread.x] = input[at.y * n + at.x]; }
  }
  workgroupBarrier();
  for (var row = thread.y; row < TILE; row += ROWS) {
    let at = group.yx * TILE + vec2u(thread.x, row);
    if (at.x < n && at.y < n) { output[at.y * n + at.x] = tile[thread.x][row]; }
  }
}
