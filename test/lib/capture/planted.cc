// Spends most of its time in planted::Hot, in a thread and in a child, and a little in
// cold_c_function.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace planted {

__attribute__((noinline)) double Hot(long count) {
  volatile double sum = 0;
  for (long i = 0; i < count; i++) sum = sum + 1;
  return sum;
}

}  // namespace planted

extern "C" __attribute__((noinline)) double cold_c_function(long count) {
  volatile double sum = 0;
  for (long i = 0; i < count; i++) sum = sum + 2;
  return sum;
}

void in_child() { planted::Hot(40000000); }
void in_thread() { planted::Hot(40000000); }

int main(int count, char**) {
  if (fork() == 0) {
    in_child();
    return 0;
  }
  std::thread(in_thread).join();
  cold_c_function(8000000);
  wait(nullptr);
  return count - 1;
}
