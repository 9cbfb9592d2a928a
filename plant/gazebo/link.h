//go:build gazebo

// The part of gz-transport that lockstep needs, for cgo. Gazebo's own C
// interface has no services, and cuts a message at its first zero byte.
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Link Link;

// joints holds the joints' names, separated by spaces. The result is null on failure.
Link *link_open(const char *partition, const char *joints);
void link_close(Link *link);

// Each of these waits at most ms, and reports whether what it waits for has happened.
bool link_greet(Link *link, int ms);
bool link_await_forces(Link *link, int ms);
bool link_await_step(Link *link, int ms);

bool link_send_forces(Link *link, const double *forces);
bool link_request_step(Link *link);

// link_state writes the latest positions, then velocities, and returns their time in ns.
int64_t link_state(Link *link, double *state);

#ifdef __cplusplus
}
#endif
