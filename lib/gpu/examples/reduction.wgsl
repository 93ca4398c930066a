// Each workgroup sums a part of the input. Dispatches are repeated on those sums until one is left.
const BLOCK = 256;

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> input: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;
var<workgroup> part: array<f32, BLOCK>;

// One value a thread, added up in a tree. At each level the threads with work are further apart.
@compute @workgroup_size(BLOCK)
fn sum_naive(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let i = group.x * BLOCK + thread;
  if (i < n) { part[thread] = input[i]; }
  workgroupBarrier();
  for (var gap = 1u; gap < BLOCK; gap *= 2) {
    if (thread % (2 * gap) == 0) { part[thread] += part[thread + gap]; }
    workgroupBarrier();
  }
  if (thread == 0) { sums[group.x] = part[0]; }
}

// Each thread first sums many values by itself, and the threads with work stay side by side.
@compute @workgroup_size(BLOCK)
fn sum_tuned(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  var sum = 0.0;
  for (var i = group.x * BLOCK + thread; i < n; i += groups.x * BLOCK) { sum += input[i]; }
  part[thread] = sum;
  workgroupBarrier();
  for (var gap = u32(BLOCK) / 2; gap > 0; gap /= 2) {
    if (thread < gap) { part[thread] += part[thread + gap]; }
    workgroupBarrier();
  }
  if (thread == 0) { sums[group.x] = part[0]; }
}
