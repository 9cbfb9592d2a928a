#include "mailbox.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <rclcpp/logging.hpp>

namespace pss_control {
namespace {

bool all_finite(const std::vector<double> &values, size_t count) {
  return values.size() == count && std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

}  // namespace

Mailbox::Mailbox(std::vector<std::string> joints, rclcpp::Logger logger)
    : joints_(std::move(joints)), logger_(std::move(logger)) {}

Orders Mailbox::forget() {
  const std::lock_guard<std::mutex> lock(mutex_);
  orders_.efforts.assign(joints_.size(), 0);
  orders_.fallback.assign(joints_.size(), {});
  orders_.received = {};
  return orders_;
}

void Mailbox::take_command(const std_msgs::msg::Float64MultiArray &message) {
  if (!all_finite(message.data, joints_.size())) {
    complain("a command is dropped: it needs one finite effort for each of the parameter joints");
    return;
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  orders_.efforts = message.data;
  orders_.received = Clock::now();
}

void Mailbox::take_fallback(const msg::Fallback &message) {
  const size_t count = message.joints.size();
  const bool whole = all_finite(message.resting, count) && all_finite(message.damping, count) &&
                     all_finite(message.stale, count) && all_finite({message.timeout, message.ride_through}, 2) &&
                     message.effort_limit.size() == count && message.effort_rate.size() == count;
  if (!whole || message.timeout <= 0) {
    complain("a fallback is dropped: it needs finite values for each joint, and a timeout");
    return;
  }
  const auto or_unlimited = [](double limit) { return limit > 0 ? limit : kUnlimited; };
  const std::lock_guard<std::mutex> lock(mutex_);
  for (size_t i = 0; i < count; ++i) {
    const size_t j = std::find(joints_.begin(), joints_.end(), message.joints[i]) - joints_.begin();
    if (j < joints_.size()) {
      orders_.fallback[j] = {message.resting[i], std::max(message.damping[i], 0.0), message.stale[i],
                             or_unlimited(message.effort_limit[i]), or_unlimited(message.effort_rate[i])};
    }
  }
  orders_.timeout = message.timeout;
  orders_.ride_through = message.ride_through;
}

void Mailbox::complain(const char *text) {
  constexpr int kQuietMilliseconds = 1000;
  RCLCPP_ERROR_THROTTLE(logger_, clock_, kQuietMilliseconds, "%s", text);
}

void Mailbox::collect(Orders &orders) {
  const std::unique_lock<std::mutex> lock(mutex_, std::try_to_lock);
  if (lock.owns_lock()) {
    orders = orders_;
  }
}

}  // namespace pss_control
