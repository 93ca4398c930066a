// out = relu(a x + y), as three kernels and as one.
#ifndef LOADS
#define LOADS 4
#endif

// Apart, they move 28 bytes for each element, since each writes its result for the next to read.
__global__ void scale(int n, float a, const float* x, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i];
}

__global__ void add(int n, const float* y, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += y[i];
}

__global__ void relu(int n, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = fmaxf(out[i], 0);
}

// Together, they move 12.
__global__ void fused(int n, float a, const float* __restrict__ x, const float* __restrict__ y,
                      float* __restrict__ out) {
#pragma unroll
  for (int load = 0; load < LOADS; load++) {
    int i = (blockIdx.x * LOADS + load) * blockDim.x + threadIdx.x;
    if (i < n) out[i] = fmaxf(a * x[i] + y[i], 0);
  }
}
