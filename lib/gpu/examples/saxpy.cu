// y = a x + y. It moves 12 bytes for every 2 FLOPs, so only memory matters.
#ifndef LOADS
#define LOADS 1
#endif

__global__ void saxpy_naive(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

// Memory is slow to answer, so its bandwidth is reached only with many bytes on their way. Each
// load here fetches four floats.
__global__ void saxpy_tuned(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
#pragma unroll
  for (int load = 0; load < LOADS; load++) {
    int i = (blockIdx.x * LOADS + load) * blockDim.x + threadIdx.x;
    if (4 * i + 3 < n) {
      float4 u = reinterpret_cast<const float4*>(x)[i];
      float4 v = reinterpret_cast<float4*>(y)[i];
      reinterpret_cast<float4*>(y)[i] =
          make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    } else {
      for (int j = 4 * i; j < n; j++) y[j] = a * x[j] + y[j];
    }
  }
}
