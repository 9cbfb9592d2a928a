// A ros2_control controller that forwards efforts, and never leaves an old one in force.
//
// The manager writes a command interface to the hardware in every cycle, so a drive cannot tell an old torque from
// a new one. The timeout therefore runs here, inside the manager's loop.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include <controller_interface/controller_interface.hpp>
#include <pluginlib/class_list_macros.hpp>
#include <pss_control/msg/fallback.hpp>
#include <std_msgs/msg/bool.hpp>
#include <std_msgs/msg/float64_multi_array.hpp>

#include "ending.hpp"
#include "mailbox.hpp"

namespace pss_control {
namespace {

using controller_interface::CallbackReturn;
using controller_interface::InterfaceConfiguration;
using rclcpp_lifecycle::State;

// Smooths an encoder's steps, and is short beside the time in which the damping stops a joint, s.
constexpr double kVelocityFilter = 0.005;
// The longest ride through an ending of the manager, which leaves time for a ramp before it gives up waiting, s.
constexpr double kLongestEnding = 1;
// The last command stays this long before the manager may end: hardware may send late, and a timer asks for the
// brakes, s.
constexpr double kSettling = 0.05;
constexpr std::chrono::milliseconds kReportPeriod{10};

struct Joint {
  double position = std::numeric_limits<double>::quiet_NaN();
  double velocity = 0;
  double effort = 0;
};

enum class Phase { kIdle, kForwarding, kRidingThrough, kStale };

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

// From Jazzy on, a read can fail, and get_optional replaces get_value.
template <typename Interface>
auto read(const Interface &state, int) -> decltype(state.get_optional().value_or(0.0)) {
  return state.get_optional().value_or(std::numeric_limits<double>::quiet_NaN());
}

template <typename Interface>
double read(const Interface &state, long) {
  return state.get_value();
}

}  // namespace

class EffortController : public controller_interface::ControllerInterface {
 public:
  CallbackReturn on_init() override {
    auto_declare<std::vector<std::string>>("joints", {});
    guard_ending(*get_node()->get_node_base_interface()->get_context());
    return CallbackReturn::SUCCESS;
  }

  InterfaceConfiguration command_interface_configuration() const override { return interfaces("effort"); }

  InterfaceConfiguration state_interface_configuration() const override { return interfaces("position"); }

  CallbackReturn on_configure(const State &) override {
    const auto node = get_node();
    names_ = node->get_parameter("joints").as_string_array();
    if (names_.empty()) {
      RCLCPP_ERROR(node->get_logger(), "the parameter joints must list the joints, in the order of a command");
      return CallbackReturn::ERROR;
    }
    const auto mailbox = std::make_shared<Mailbox>(names_, node->get_logger());
    mailbox_ = mailbox;
    forget();
    const auto newest = rclcpp::QoS(1).best_effort();  // an effort that is sent again is an old one
    commands_ = node->create_subscription<std_msgs::msg::Float64MultiArray>(
        "~/commands", newest,
        [mailbox](const std_msgs::msg::Float64MultiArray &message) { mailbox->take_command(message); });
    fallbacks_ = node->create_subscription<msg::Fallback>(
        "pss/fallback", newest, [mailbox](const msg::Fallback &message) { mailbox->take_fallback(message); });
    // The request expires, so that a subscriber that joins after the next arming does not hear it.
    const auto expiring = rclcpp::QoS(1).transient_local().lifespan(std::chrono::seconds(1));
    const auto brake = rclcpp::create_publisher<std_msgs::msg::Bool>(*node, "pss/brake", expiring);
    reporter_ = node->create_wall_timer(kReportPeriod, [mailbox, brake, logger = node->get_logger()] {
      if (mailbox->brakes_wanted.exchange(false)) {
        brake->publish(std_msgs::msg::Bool().set__data(true));
        RCLCPP_WARN(logger, "the commands have ended: sending the stale command, and braking");
      }
    });
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_activate(const State &) override {
    forget();
    return CallbackReturn::SUCCESS;
  }

  // No cycle follows in which to damp or ramp.
  CallbackReturn on_deactivate(const State &) override {
    for (size_t j = 0; j < command_interfaces_.size(); ++j) {
      write(j, orders_.fallback[j].stale);
    }
    enter(phase_ == Phase::kIdle ? Phase::kIdle : Phase::kStale);
    hold_.set(false);
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_shutdown(const State &state) override { return on_deactivate(state); }

  CallbackReturn on_error(const State &state) override { return on_deactivate(state); }

  controller_interface::return_type update(const rclcpp::Time &, const rclcpp::Duration &period) override {
    const double step = std::max(period.seconds(), 0.0);
    const bool is_ending = ending();
    if (!is_ending) {
      mailbox_->collect(orders_);
    }
    enter(next_phase(is_ending));
    bool arrived = true;
    for (size_t j = 0; j < joints_.size(); ++j) {
      sense(j, step);
      const double wanted = target(j);
      const double change = phase_ == Phase::kForwarding ? kUnlimited : allowed_change(j, step);
      write(j, std::clamp(wanted, joints_[j].effort - change, joints_[j].effort + change));
      arrived = arrived && joints_[j].effort == wanted;
    }
    const bool resting = arrived && (phase_ == Phase::kStale || phase_ == Phase::kIdle);
    hold_.set(!resting || settled_ < kSettling);
    settled_ = resting ? settled_ + step : 0;
    return controller_interface::return_type::OK;
  }

 private:
  InterfaceConfiguration interfaces(const std::string &kind) const {
    InterfaceConfiguration wanted{controller_interface::interface_configuration_type::INDIVIDUAL, {}};
    for (const auto &name : names_) {
      wanted.names.push_back(name + "/" + kind);
    }
    return wanted;
  }

  // Drops all that was heard while the controller was not active.
  void forget() {
    orders_ = mailbox_->forget();
    joints_.assign(names_.size(), {});
    phase_ = Phase::kIdle;
  }

  // The steady clock counts, since a simulator's may be paused or reset.
  Phase next_phase(bool is_ending) const {
    if (orders_.received == Clock::time_point{}) {
      return Phase::kIdle;
    }
    const double silence = seconds(Clock::now() - orders_.received);
    if (silence <= orders_.timeout && !is_ending) {
      return Phase::kForwarding;
    }
    const double ride = is_ending ? std::min(orders_.ride_through, kLongestEnding) : orders_.ride_through;
    return silence < ride && !released() ? Phase::kRidingThrough : Phase::kStale;
  }

  // Whoever commanded has ridden through already if it ended on the stale command, and the torque must not come back.
  bool released() const {
    return std::equal(orders_.efforts.begin(), orders_.efforts.end(), orders_.fallback.begin(),
                      [](double effort, const JointFallback &joint) { return effort == joint.stale; });
  }

  void enter(Phase next) {
    if (next != phase_) {
      mailbox_->brakes_wanted = next == Phase::kStale;
    }
    phase_ = next;
  }

  // The velocity comes from the positions, which all hardware has. They may wrap.
  void sense(size_t j, double step) {
    Joint &joint = joints_[j];
    const double position = read(state_interfaces_[j], 0);
    const double moved = std::remainder(position - joint.position, 2 * M_PI);
    joint.velocity = std::isfinite(moved) ? (kVelocityFilter * joint.velocity + moved) / (kVelocityFilter + step) : 0;
    joint.position = position;
  }

  double target(size_t j) const {
    const JointFallback &fallback = orders_.fallback[j];
    switch (phase_) {
      case Phase::kForwarding:
        return orders_.efforts[j];
      case Phase::kRidingThrough:
        return std::clamp(fallback.resting - fallback.damping * joints_[j].velocity, -fallback.limit, fallback.limit);
      case Phase::kStale:
        return fallback.stale;
      case Phase::kIdle:
        break;
    }
    return 0;
  }

  double allowed_change(size_t j, double step) const {
    const double rate = orders_.fallback[j].rate;
    return std::isinf(rate) ? rate : rate * step;
  }

  void write(size_t j, double effort) {
    joints_[j].effort = effort;
    static_cast<void>(command_interfaces_[j].set_value(effort));  // Jazzy's can fail; the next cycle writes again
  }

  std::vector<std::string> names_;
  std::shared_ptr<Mailbox> mailbox_;
  rclcpp::SubscriptionBase::SharedPtr commands_;
  rclcpp::SubscriptionBase::SharedPtr fallbacks_;
  rclcpp::TimerBase::SharedPtr reporter_;

  // The loop's own.
  Orders orders_;
  std::vector<Joint> joints_;
  Phase phase_ = Phase::kIdle;
  double settled_ = 0;  // how long the last command has stood, s
  Hold hold_;
};

}  // namespace pss_control

PLUGINLIB_EXPORT_CLASS(pss_control::EffortController, controller_interface::ControllerInterface)
