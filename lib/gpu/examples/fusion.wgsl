// output = relu(a x + y), as three kernels and as one.
const BLOCK = 256;
const LOADS = 4;

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<uniform> a: f32;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read> y: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;

// Apart, they move 28 bytes for each element, since each writes its result for the next to read.
@compute @workgroup_size(BLOCK)
fn scale(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < n) { output[id.x] = a * x[id.x]; }
}

@compute @workgroup_size(BLOCK)
fn add(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < n) { output[id.x] += y[id.x]; }
}

@compute @workgroup_size(BLOCK)
fn relu(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < n) { output[id.x] = max(output[id.x], 0); }
}

// Together, they move 12.
@compute @workgroup_size(BLOCK)
fn fused(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  for (var load = 0u; load < LOADS; load++) {
    let i = (group.x * LOADS + load) * BLOCK + thread;
    if (i < n) { output[i] = max(a * x[i] + y[i], 0); }
  }
}
