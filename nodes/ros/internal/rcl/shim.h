// What the control loop needs from rcl, in calls that allocate nothing in Go.
#ifndef PSS_SHIM_H
#define PSS_SHIM_H

#include <semaphore.h>
#include <stdint.h>

#include <rcl/rcl.h>

// The mailbox of one subscription. It lives in C memory, since middleware threads write to it.
typedef struct {
  rcl_subscription_t *subscription;
  sem_t *bell;
  uint32_t ready;
  bool newest_only;
  rcl_serialized_message_t message;
  int64_t sent;
} pss_inbox;

// The symbols of one generated C message type.
typedef struct {
  const rosidl_message_type_support_t *support;
  void *create, *destroy;
} pss_type;

// Each function that can fail returns NULL, or a message that the caller frees.

void pss_wait(sem_t *bell, int64_t timeout_ns);
char *pss_listen(pss_inbox *inbox);
void pss_unlisten(pss_inbox *inbox);
char *pss_take(pss_inbox *inbox);
char *pss_publish(const rcl_publisher_t *publisher, uint8_t *data, size_t size);
void pss_flush(const rcl_publisher_t *publisher, int64_t timeout_ns);
char *pss_resolve(const rcl_node_t *node, const char *topic, char **resolved);
char *pss_rosout(rcl_node_t *node, bool open);

char *pss_symbol(const char *library, const char *name, void **symbol);
void *pss_call(void *function);
void pss_destroy(pss_type type, void *message);
char *pss_serialize(pss_type type, const void *message, rcl_serialized_message_t *out);
char *pss_deserialize(pss_type type, uint8_t *data, size_t size, void *message);

#endif
