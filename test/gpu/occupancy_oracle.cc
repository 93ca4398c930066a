// For each line of "major minor threads sharedBytes registers staticShared dynamicShared barriers
// block", prints the blocks that fit and the limiting factors, by the toolkit's own calculator.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
  cudaOccDeviceProp device;
  cudaOccFuncAttributes kernel;
  const cudaOccDeviceState state;
  size_t dynamic = 0;
  int block = 0;
  while (std::cin >> device.computeMajor >> device.computeMinor >>
         device.maxThreadsPerMultiprocessor >> device.sharedMemPerMultiprocessor >>
         kernel.numRegs >> kernel.sharedSizeBytes >> dynamic >> kernel.numBlockBarriers >> block) {
    device.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 48 * 1024;
    device.reservedSharedMemPerBlock = device.computeMajor >= 8 ? 1024 : 0;
    device.sharedMemPerBlockOptin =
        device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = dynamic;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block,
                                                dynamic)) {
      return 1;
    }
    std::cout << result.activeBlocksPerMultiprocessor << ' ' << result.limitingFactors << '\n';
  }
}
