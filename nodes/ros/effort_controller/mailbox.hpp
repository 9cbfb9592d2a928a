// What the controller's callbacks and its loop hand to each other.
#ifndef PSS_CONTROL_MAILBOX_HPP
#define PSS_CONTROL_MAILBOX_HPP

#include <atomic>
#include <chrono>
#include <limits>
#include <mutex>
#include <string>
#include <vector>

#include <pss_control/msg/fallback.hpp>
#include <rclcpp/clock.hpp>
#include <rclcpp/logger.hpp>
#include <std_msgs/msg/float64_multi_array.hpp>

namespace pss_control {

using Clock = std::chrono::steady_clock;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
// The default of safety.state_timeout, s. It serves until a fallback arrives.
constexpr double kDefaultTimeout = 0.025;

// What one joint gets when the commands end. See Fallback.msg.
struct JointFallback {
  double resting = 0;
  double damping = 0;
  double stale = 0;
  double limit = kUnlimited;
  double rate = kUnlimited;
};

// All that the subscriptions hand to the loop. Its sizes are fixed, so a copy does not allocate.
struct Orders {
  std::vector<double> efforts;
  Clock::time_point received;  // the clock's epoch until the first command
  std::vector<JointFallback> fallback;
  double timeout = kDefaultTimeout;
  double ride_through = 0;
};

// The callbacks share this and never touch the controller, since the manager may destroy that while one of them runs.
class Mailbox {
 public:
  Mailbox(std::vector<std::string> joints, rclcpp::Logger logger);

  void take_command(const std_msgs::msg::Float64MultiArray &message);
  void take_fallback(const msg::Fallback &message);

  // Drops the commands and fallbacks that were heard so far, and returns what is left.
  Orders forget();
  // The loop never waits for a subscription: it keeps the previous orders for a cycle instead.
  void collect(Orders &orders);

  // The loop may not publish, so it leaves that to a timer.
  std::atomic<bool> brakes_wanted{false};

 private:
  void complain(const char *text);

  const std::vector<std::string> joints_;
  const rclcpp::Logger logger_;
  rclcpp::Clock clock_{RCL_STEADY_TIME};
  std::mutex mutex_;
  Orders orders_;  // under mutex_
};

}  // namespace pss_control

#endif
