// The true pendulum with the faults of the scenario rough. It runs on the wall
// clock, so the controller manager's own jitter is in its data. Each write is
// logged to the file that PSS_TEST_WRITES names.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <vector>

#include <hardware_interface/system_interface.hpp>
#include <pluginlib/class_list_macros.hpp>

using hardware_interface::return_type;

class Drive : public hardware_interface::SystemInterface {
 public:
  std::vector<hardware_interface::StateInterface> export_state_interfaces() override {
    return {{"hinge", "position", &position_}, {"hinge", "velocity", &velocity_}};
  }

  std::vector<hardware_interface::CommandInterface> export_command_interfaces() override {
    std::vector<hardware_interface::CommandInterface> interfaces;
    interfaces.emplace_back("hinge", "effort", &command_);
    return interfaces;
  }

  return_type read(const rclcpp::Time &, const rclcpp::Duration &period) override {
    constexpr double kMass = 0.23005, kLength = 0.62386, kTick = 2 * M_PI / (1 << 14);
    constexpr int kSubsteps = 100;
    const double h = std::clamp(period.seconds(), 0.0, 0.1) / kSubsteps;
    for (int i = 0; i < kSubsteps; ++i) {
      const double friction = 0.01 * std::clamp(v_ / 0.001, -1.0, 1.0) + 0.005 * v_;
      v_ += h * ((torque_ - friction) / (kMass * kLength * kLength) + 9.81 / kLength * std::sin(q_));
      q_ += h * v_;
    }
    position_ = kTick * std::round(q_ / kTick);
    velocity_ = v_ + std::uniform_real_distribution<double>(-0.02, 0.02)(random_);
    return return_type::OK;
  }

  // The command answers the previous cycle's state, which makes one sample of delay.
  return_type write(const rclcpp::Time &, const rclcpp::Duration &) override {
    torque_ = std::isfinite(command_) ? command_ : 0;
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    log_ << std::fixed << now.count() << ' ' << q_ << ' ' << v_ << ' ' << torque_ << std::endl;
    return return_type::OK;
  }

 private:
  double q_ = M_PI, v_ = 0, torque_ = 0;  // hanging at rest
  double position_ = M_PI, velocity_ = 0, command_ = 0;
  std::mt19937 random_{1};
  std::ofstream log_{std::getenv("PSS_TEST_WRITES")};
};

PLUGINLIB_EXPORT_CLASS(Drive, hardware_interface::SystemInterface)
