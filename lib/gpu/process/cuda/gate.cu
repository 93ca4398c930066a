// Holds a stream until the host sets flags[0], so that what is queued behind it runs with no gaps.
// Some calls wait for the stream, which would then never move. So it gives up, and sets flags[1].
extern "C" __global__ void gate(volatile int* flags, unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  while (flags[0] == 0) {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    if (now - start > nanoseconds) {
      flags[1] = 1;
      return;
    }
  }
}
