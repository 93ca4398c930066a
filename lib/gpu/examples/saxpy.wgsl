// y = a x + y. It moves 12 bytes for every 2 FLOPs, so only memory matters.
const BLOCK = 256;
const LOADS = 1;

struct Sizes { n: u32, a: f32 }
@group(0) @binding(0) var<uniform> p: Sizes;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(BLOCK)
fn saxpy_naive(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < p.n) { y[id.x] = p.a * x[id.x] + y[id.x]; }
}

// Each thread has several loads on their way at once. Neighbouring threads still read neighbours.
@compute @workgroup_size(BLOCK)
fn saxpy_tuned(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  for (var load = 0u; load < 4 * LOADS; load++) {
    let i = (group.x * 4 * LOADS + load) * BLOCK + thread;
    if (i < p.n) { y[i] = p.a * x[i] + y[i]; }
  }
}
