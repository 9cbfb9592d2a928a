// The end of the controller manager's process, held back until the hardware has the safe command.
//
// The manager leaves its loop at a signal without another write, and the hardware keeps the last torque.
#pragma once

#include <atomic>

#include <rclcpp/context.hpp>

namespace pss_control {

// Makes the context's shutdown, and the signals that would end or suspend the process, wait for every Hold.
void guard_ending(rclcpp::Context &context);

// Whether the process is waiting to end or to be suspended.
bool ending();

// One controller's claim that its hardware does not have the last command yet. It never blocks.
class Hold {
 public:
  ~Hold() { set(false); }
  void set(bool held);

 private:
  std::atomic<bool> held_{false};
};

}  // namespace pss_control
