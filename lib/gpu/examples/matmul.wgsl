// c = a b, for n by n matrices.
const SIDE = 16;
const EACH = 4;

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

// Two loads from storage for every multiplication.
@compute @workgroup_size(SIDE, SIDE)
fn matmul_naive(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= n || id.y >= n) { return; }
  var sum = 0.0;
  for (var k = 0u; k < n; k++) { sum += a[id.y * n + k] * b[k * n + id.x]; }
  c[id.y * n + id.x] = sum;
}

// A workgroup keeps strips of both matrices in its own memory, and each thread keeps EACH by EACH
// sums in registers. So every value that is loaded is used many times.
var<workgroup> left: array<array<f32, SIDE + 1>, SIDE * EACH>;
var<workgroup> right: array<array<f32, SIDE * EACH>, SIDE>;

@compute @workgroup_size(SIDE, SIDE)
fn matmul_tuned(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  let corner = group.xy * SIDE * EACH + thread.xy;
  var sums: array<array<f32, EACH>, EACH>;
  for (var start = 0u; start < n; start += SIDE) {
    let inner = start + thread.xy;
    for (var i = 0u; i < SIDE * EACH; i += SIDE) {
      let at = corner + i;
      left[thread.y + i][thread.x] = select(0.0, a[at.y * n + inner.x], at.y < n && inner.x < n);
      right[thread.y][thread.x + i] = select(0.0, b[inner.y * n + at.x], inner.y < n && at.x < n);
    }
    workgroupBarrier();
    for (var k = 0u; k < SIDE; k++) {
      for (var i = 0u; i < EACH; i++) {
        for (var j = 0u; j < EACH; j++) {
          sums[i][j] += left[thread.y + i * SIDE][k] * right[k][thread.x + j * SIDE];
        }
      }
    }
    workgroupBarrier();
  }
  for (var i = 0u; i < EACH; i++) {
    for (var j = 0u; j < EACH; j++) {
      let at = corner + vec2u(j, i) * SIDE;
      if (at.x < n && at.y < n) { c[at.y * n + at.x] = sums[i][j]; }
    }
  }
}
