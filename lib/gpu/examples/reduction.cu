// Each block sums a part of the input. Launches are repeated on those sums until one is left.

// One value a thread, added up in a tree. At each level fewer lanes of every warp have work.
__global__ void sum_naive(int n, const float* in, float* sums) {
  extern __shared__ float part[];
  int thread = threadIdx.x, i = blockIdx.x * blockDim.x + thread;
  part[thread] = i < n ? in[i] : 0;
  __syncthreads();
  for (int gap = 1; gap < blockDim.x; gap *= 2) {
    if (thread % (2 * gap) == 0) part[thread] += part[thread + gap];
    __syncthreads();
  }
  if (thread == 0) sums[blockIdx.x] = part[0];
}

__device__ float warp_sum(float value) {
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(0xffffffff, value, gap);
  return value;
}

// Each thread first sums many values by itself. Warps then add up in registers, with one barrier.
__global__ void sum_tuned(int n, const float* __restrict__ in, float* __restrict__ sums) {
  __shared__ float part[32];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += in[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < blockDim.x / 32 ? part[threadIdx.x] : 0);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
