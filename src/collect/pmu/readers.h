/* Reading a running group interrupts its CPU and waits for the answer, which is slow to come from a
 * CPU that sleeps. On a large machine a few threads overlap those waits. */
#pragma once

#include "collect/pmu/counter.h"

struct readers;

/* NULL if so few CPUs need none, or none can be had. */
struct readers *readers_start(size_t cpu_count);
/* Returns when all are read. Without readers, the caller reads them all. */
void readers_read(struct readers *self, const counter_list *counters);
void readers_stop(struct readers *self);
