#include "ending.hpp"

#include <semaphore.h>

#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

namespace pss_control {
namespace {

// A loop that has stopped, as on a paused simulator, must not hold the process for ever. ros2 launch waits for 5 s.
constexpr std::chrono::seconds kPatience{3};
// rclcpp turns these into a shutdown. A callback of the context comes too late for them: from Jazzy on, the manager's
// own runs first, and shuts the hardware down without another write.
constexpr int kShutdownSignals[] = {SIGINT, SIGTERM};
// The other signals that end or suspend a process.
constexpr int kSignals[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};

std::atomic<int> holds{0};
std::atomic<int> waiters{0};
std::atomic<bool> pending[NSIG];
struct sigaction displaced[NSIG];
sem_t signalled;

void begin_ending() {
  ++waiters;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (holds > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Only hands the signal over, since it may have interrupted the loop itself.
void defer(int number) {
  pending[number] = true;
  sem_post(&signalled);
}

void deliver_deferred() {
  for (;;) {
    sem_wait(&signalled);
    for (const int number : kShutdownSignals) {
      if (pending[number]) {
        begin_ending();  // for good, since the shutdown follows in another thread
        pending[number] = false;
        sigaction(number, &displaced[number], nullptr);
        std::raise(number);
      }
    }
    for (const int number : kSignals) {
      if (pending[number]) {
        begin_ending();
        pending[number] = false;
        std::signal(number, SIG_DFL);
        std::raise(number);  // returns only from a suspension
        std::signal(number, defer);
        --waiters;
      }
    }
  }
}

// Another's handler, or nohup, stays in force.
void handle_if_default(int number, void (*handler)(int)) {
  struct sigaction present {};
  if (sigaction(number, nullptr, &present) == 0 && present.sa_handler == SIG_DFL) {
    std::signal(number, handler);
  }
}

// The present handler gets the signal afterwards.
void handle_first(int number) {
  sigaction(number, nullptr, &displaced[number]);
  if (displaced[number].sa_handler != SIG_IGN) {
    std::signal(number, defer);
  }
}

}  // namespace

void guard_ending(rclcpp::Context &context) {
  static std::once_flag once;
  std::call_once(once, [&context] {
    context.add_pre_shutdown_callback(begin_ending);
    sem_init(&signalled, 0, 0);
    std::thread(deliver_deferred).detach();
    for (const int number : kShutdownSignals) {
      handle_first(number);
    }
    for (const int number : kSignals) {
      handle_if_default(number, defer);
    }
    handle_if_default(SIGPIPE, SIG_IGN);  // the log's reader, such as ros2 launch, may be gone
  });
}

bool ending() { return waiters > 0; }

void Hold::set(bool held) {
  const bool before = held_.exchange(held);
  holds += static_cast<int>(held) - static_cast<int>(before);
}

}  // namespace pss_control
