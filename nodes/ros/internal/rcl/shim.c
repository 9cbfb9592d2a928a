#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <string.h>
#include <time.h>

#include <rcl/error_handling.h>
#include <rcl/logging.h>
#include <rcl/logging_rosout.h>
#include <rmw/rmw.h>

// rcl keeps its error per thread, so it must be read before Go can change threads.
static char *failure(rcl_ret_t status) {
  if (status == RCL_RET_OK) {
    return NULL;
  }
  char *text = strdup(rcl_get_error_string().str);
  rcl_reset_error();
  return text;
}

static rcl_serialized_message_t empty(void) {
  rcl_serialized_message_t message = rmw_get_zero_initialized_serialized_message();
  message.allocator = rcl_get_default_allocator();
  return message;
}

static rcl_serialized_message_t borrow(uint8_t *data, size_t size) {
  rcl_serialized_message_t message = empty();
  message.buffer = data;
  message.buffer_length = message.buffer_capacity = size;
  return message;
}

void pss_wait(sem_t *bell, int64_t timeout_ns) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  timeout_ns += until.tv_nsec;
  until.tv_sec += timeout_ns / 1000000000;
  until.tv_nsec = timeout_ns % 1000000000;
  sem_clockwait(bell, CLOCK_MONOTONIC, &until);
  // The caller looks at every source next, which answers all rings so far.
  while (sem_trywait(bell) == 0) {
  }
}

static void arrived(const void *user_data, size_t count) {
  (void)count;
  pss_inbox *inbox = (pss_inbox *)user_data;
  __atomic_store_n(&inbox->ready, 1, __ATOMIC_SEQ_CST);
  sem_post(inbox->bell);
}

char *pss_listen(pss_inbox *inbox) {
  inbox->message = empty();
  inbox->ready = 1;  // a latched message may be there already
  return failure(rcl_subscription_set_on_new_message_callback(inbox->subscription, arrived, inbox));
}

void pss_unlisten(pss_inbox *inbox) {
  free(failure(rcl_subscription_set_on_new_message_callback(inbox->subscription, NULL, NULL)));
  free(inbox->message.buffer);
}

char *pss_take(pss_inbox *inbox) {
  size_t length = 0;
  rcl_ret_t status;
  do {
    rmw_message_info_t info = rmw_get_zero_initialized_message_info();
    status = rcl_take_serialized_message(inbox->subscription, &inbox->message, &info, NULL);
    if (status == RCL_RET_OK) {
      length = inbox->message.buffer_length;
      inbox->sent = info.source_timestamp;
    }
  } while (status == RCL_RET_OK && inbox->newest_only);
  if (status == RCL_RET_OK || status == RCL_RET_SUBSCRIPTION_TAKE_FAILED) {  // finding none leaves the buffer as it was
    inbox->message.buffer_length = length;
    return NULL;
  }
  inbox->message.buffer_length = 0;
  return failure(status);
}

char *pss_publish(const rcl_publisher_t *publisher, uint8_t *data, size_t size) {
  rcl_serialized_message_t message = borrow(data, size);
  return failure(rcl_publish_serialized_message(publisher, &message, NULL));
}

void pss_flush(const rcl_publisher_t *publisher, int64_t timeout_ns) {
  free(failure(rcl_publisher_wait_for_all_acked(publisher, timeout_ns)));
}

char *pss_resolve(const rcl_node_t *node, const char *topic, char **resolved) {
  return failure(rcl_node_resolve_name(node, topic, rcl_get_default_allocator(), false, false, resolved));
}

// From version 7 on, rcl leaves the /rosout publisher to the client library, and rclgo is older.
char *pss_rosout(rcl_node_t *node, bool open) {
#ifdef PSS_OWN_ROSOUT
  if (rcl_logging_rosout_enabled()) {
    return failure(open ? rcl_logging_rosout_init_publisher_for_node(node)
                        : rcl_logging_rosout_fini_publisher_for_node(node));
  }
#endif
  (void)node;
  (void)open;
  return NULL;
}

char *pss_symbol(const char *library, const char *name, void **symbol) {
  void *handle = dlopen(library, RTLD_LAZY);
  *symbol = handle ? dlsym(handle, name) : NULL;
  return *symbol ? NULL : strdup(dlerror());
}

void *pss_call(void *function) { return ((void *(*)(void))function)(); }

void pss_destroy(pss_type type, void *message) { ((void (*)(void *))type.destroy)(message); }

char *pss_serialize(pss_type type, const void *message, rcl_serialized_message_t *out) {
  *out = empty();
  return failure(rmw_serialize(message, type.support, out));
}

char *pss_deserialize(pss_type type, uint8_t *data, size_t size, void *message) {
  rcl_serialized_message_t bytes = borrow(data, size);
  return failure(rmw_deserialize(&bytes, type.support, message));
}
