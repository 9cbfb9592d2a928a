//go:build gazebo

#include "link.h"

#include <signal.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <gz/msgs/boolean.pb.h>
#include <gz/msgs/double.pb.h>
#include <gz/msgs/int32.pb.h>
#include <gz/msgs/model.pb.h>
#include <gz/msgs/world_control.pb.h>
#include <gz/transport/Node.hh>

namespace msgs = gz::msgs;
using gz::transport::Node;

namespace {

// The topics, and the two values that the world echoes, are those of Systems in link.go.
constexpr int kGreeting = 1, kFence = 2;

// Inbox is shared with the callbacks, which may outlive their node.
struct Inbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> joints;
  std::vector<double> state;
  std::string last;
  int64_t stamp = -1;
  bool greeted = false, fenced = false, stepped = false;

  void OnEcho(const msgs::Int32 &echo) {
    Update([&] { (echo.data() == kFence ? fenced : greeted) = true; });
  }

  void OnState(std::string_view bytes) {
    // A paused world repeats itself thousands of times a second. Only this thread writes last and stamp.
    msgs::Model model;
    if (bytes == last || !model.ParseFromString(last.assign(bytes))) return;
    const int64_t now = model.header().stamp().sec() * 1000000000 + model.header().stamp().nsec();
    if (now == stamp) return;
    Update([&] {
      for (const auto &joint : model.joint()) {
        const size_t j = std::find(joints.begin(), joints.end(), joint.name()) - joints.begin();
        if (j == joints.size()) continue;
        state[j] = joint.axis1().position();
        state[joints.size() + j] = joint.axis1().velocity();
      }
      stamp = now;
      stepped = true;
    });
  }

  void Update(const std::function<void()> &change) {
    {
      std::lock_guard lock(mutex);
      change();
    }
    changed.notify_one();
  }

  // Take waits for a flag and lowers it.
  bool Take(bool &flag, int ms) {
    std::unique_lock lock(mutex);
    const bool raised = changed.wait_for(lock, std::chrono::milliseconds(ms), [&] { return flag; });
    flag = false;
    return raised;
  }
};

// Quiet holds back signals, for this thread and those that it starts. The Go runtime
// sends many, and gz-transport drops a message whose sending is interrupted.
class Quiet {
 public:
  Quiet() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
  }
  ~Quiet() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

 private:
  sigset_t before;
};

template <typename Message, typename Value>
bool Send(Node::Publisher &publisher, Value value) {
  Message message;
  message.set_data(value);
  return publisher.Publish(message);
}

void IgnoreReply(const msgs::Boolean &, bool) {}

}  // namespace

struct Link {
  explicit Link(const gz::transport::NodeOptions &options) : node(options) {}

  Node node;
  std::vector<Node::Publisher> forces;
  Node::Publisher call;
  std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();
};

Link *link_open(const char *partition, const char *joints) try {
  Quiet quiet;
  gz::transport::NodeOptions options;
  bool ok = options.SetPartition(partition);
  auto link = std::make_unique<Link>(options);
  auto inbox = link->inbox;
  std::istringstream names(joints);
  for (std::string name; names >> name;) {
    inbox->joints.push_back(name);
    link->forces.push_back(link->node.Advertise<msgs::Double>("/model/robot/joint/" + name + "/cmd_force"));
    ok = ok && link->forces.back().Valid();
  }
  inbox->state.resize(2 * inbox->joints.size());
  std::function onEcho = [inbox](const msgs::Int32 &echo) { inbox->OnEcho(echo); };
  auto onState = [inbox](const char *bytes, size_t size, const gz::transport::MessageInfo &) { inbox->OnState({bytes, size}); };
  ok = ok && link->node.Subscribe("/echo", onEcho) && link->node.SubscribeRaw("/state", onState);
  return ok ? link.release() : nullptr;
} catch (const std::exception &) {
  return nullptr;
}

void link_close(Link *link) {
  Quiet quiet;
  delete link;
}

bool link_greet(Link *link, int ms) {
  Quiet quiet;
  // Subscriptions take effect in order, so an echo on a topic that is advertised
  // last proves that no force will be dropped for want of a subscriber.
  if (!link->call && std::all_of(link->forces.begin(), link->forces.end(), std::mem_fn(&Node::Publisher::HasConnections))) {
    link->call = link->node.Advertise<msgs::Int32>("/call");
  }
  if (link->call) Send<msgs::Int32>(link->call, kGreeting);
  return link->inbox->Take(link->inbox->greeted, ms);
}

bool link_await_forces(Link *link, int ms) { return link->inbox->Take(link->inbox->fenced, ms); }

bool link_await_step(Link *link, int ms) { return link->inbox->Take(link->inbox->stepped, ms); }

bool link_send_forces(Link *link, const double *forces) {
  Quiet quiet;
  for (auto &publisher : link->forces) {
    if (!Send<msgs::Double>(publisher, *forces++)) return false;
  }
  return Send<msgs::Int32>(link->call, kFence);
}

bool link_request_step(Link *link) {
  Quiet quiet;
  msgs::WorldControl control;
  control.set_pause(true);
  control.set_multi_step(1);
  return link->node.Request("/world/pss/control", control, IgnoreReply);
}

int64_t link_state(Link *link, double *state) {
  std::lock_guard lock(link->inbox->mutex);
  std::copy(link->inbox->state.begin(), link->inbox->state.end(), state);
  return link->inbox->stamp;
}
