// Transposes an n by n matrix.
#ifndef TILE
#define TILE 32
#endif
#ifndef PAD
#define PAD 1
#endif

// A warp reads one row, but writes one column: 32 sectors of memory, of which it uses an eighth.
__global__ void transpose_naive(int n, const float* in, float* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

// The turn is made in shared memory, so both reads and writes go along rows. With PAD at 0, a
// column of the tile lies in one bank, and is read one float at a time.
template <int ROWS>
__global__ void transpose_tiled(int n, const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float tile[TILE][TILE + PAD];
  int x = blockIdx.x * TILE + threadIdx.x;
#pragma unroll
  for (int step = 0; step < TILE; step += ROWS) {
    int row = step + threadIdx.y, y = blockIdx.y * TILE + row;
    if (x < n && y < n) tile[row][threadIdx.x] = in[y * n + x];
  }
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x;
#pragma unroll
  for (int step = 0; step < TILE; step += ROWS) {
    int row = step + threadIdx.y, y = blockIdx.x * TILE + row;
    if (x < n && y < n) out[y * n + x] = tile[threadIdx.x][row];
  }
}
