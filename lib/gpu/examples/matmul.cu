// c = a b, for n by n matrices.
#ifndef SIDE
#define SIDE 16
#endif
#ifndef EACH
#define EACH 4
#endif

// Two loads from global memory for every multiplication.
__global__ void matmul_naive(int n, const float* a, const float* b, float* c) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// A block of SIDE by SIDE threads keeps strips of both matrices in shared memory, and each thread
// keeps EACH by EACH sums in registers. So every value that is loaded is used many times.
__global__ void matmul_tuned(int n, const float* __restrict__ a, const float* __restrict__ b,
                             float* __restrict__ c) {
  __shared__ float left[SIDE * EACH][SIDE + 1], right[SIDE][SIDE * EACH];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * SIDE * EACH + x, row = blockIdx.y * SIDE * EACH + y;
  float sums[EACH][EACH] = {};
  for (int from = 0; from < n; from += SIDE) {
    for (int i = 0; i < SIDE * EACH; i += SIDE) {
      left[y + i][x] = row + i < n && from + x < n ? a[(row + i) * n + from + x] : 0;
      right[y][x + i] = from + y < n && column + i < n ? b[(from + y) * n + column + i] : 0;
    }
    __syncthreads();
    for (int k = 0; k < SIDE; k++)
      for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) sums[i][j] += left[y + i * SIDE][k] * right[k][x + j * SIDE];
    __syncthreads();
  }
  for (int i = 0; i < EACH; i++)
    for (int j = 0; j < EACH; j++)
      if (row + i * SIDE < n && column + j * SIDE < n)
        c[(row + i * SIDE) * n + column + j * SIDE] = sums[i][j];
}
