/* The BPF program that counts traffic. It is held by our descriptors alone, so the kernel detaches
 * it when we end, however that happens. */
#pragma once

#include "collect/traffic/classes.h"

struct traffic_counter;

struct traffic_counter *traffic_counter_load(const struct traffic_classes *classes,
                                             struct error *err);
/* Counts for the sockets of this cgroup (v2) and all below it, beside any other program. */
bool traffic_counter_attach(struct traffic_counter *self, int cgroup_fd, struct error *err);
struct traffic_counts traffic_counter_read(const struct traffic_counter *self, size_t class_number);
void traffic_counter_close(struct traffic_counter *self);
