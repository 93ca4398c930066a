#include "child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>

#include "affinity.h"
#include "platform.h"

namespace tracebook {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct SpawnSettings {
  explicit SpawnSettings(const ChildPlan& plan) {
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    Redirect(STDOUT_FILENO, plan.stdout_path);
    Redirect(STDERR_FILENO, plan.stderr_path);
    if (!plan.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, plan.folder.c_str());
    // Node ignores SIGPIPE, which a program does not expect.
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  void Redirect(int fd, const std::string& path) {
    // Node marks even its standard streams close-on-exec, and a copy onto itself clears that.
    if (path.empty()) {
      posix_spawn_file_actions_adddup2(&actions, fd, fd);
    } else {
      posix_spawn_file_actions_addopen(&actions, fd, path.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                       0600);
    }
  }

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
};

}  // namespace

ChildEnd RunChild(const ChildPlan& plan, std::atomic<int>& pid) {
  if (!plan.cores.empty()) SetAffinity(0, plan.cores);
  const SpawnSettings settings(plan);
  const auto argv = Pointers(plan.argv), environment = Pointers(plan.environment);

  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int failure = posix_spawn(&child, plan.program.c_str(), &settings.actions,
                                  &settings.attributes, argv.data(), environment.data());
  if (failure) ThrowErrno("posix_spawn", failure);
  pid = child;
  siginfo_t ignored;
  while (waitid(P_PID, child, &ignored, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
  const std::chrono::duration<double, std::micro> wall = std::chrono::steady_clock::now() - start;

  const double wait = WaitOf(child);
  pid = -child;
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child) ThrowErrno("wait4");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          wall.count(), wait, UsageFrom(usage)};
}

}  // namespace tracebook
