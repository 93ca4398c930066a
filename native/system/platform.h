#pragma once

// The parts that only Linux has. TRACEBOOK_PORTABLE switches them off, as they are on macOS.
#if defined(__linux__) && !defined(TRACEBOOK_PORTABLE)
#define TRACEBOOK_LINUX 1
#else
#define TRACEBOOK_LINUX 0
#endif

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace tracebook {

[[noreturn]] inline void ThrowErrno(const char* call, int code = errno) {
  throw std::system_error(code, std::generic_category(), call);
}

// Owns a file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace tracebook
