/* /proc/stat, which two sources need and the kernel is slow to make: read once in a tick. */
#pragma once

#include "collect/context.h"

/* Each success is matched by one proc_stat_close. */
bool proc_stat_open(const struct context *context, struct error *err);
const char *proc_stat_text(const struct context *context, struct error *err); /* or NULL */
void proc_stat_close(void);

/* Where a CPU that a /proc file names belongs, or NULL if --cpus leaves it out. One that sysfs does
 * not list yet is made up in `spare`, with no socket. */
const struct cpu_place *proc_cpu_place(const struct context *context, uint64_t number,
                                       struct cpu_place *spare);
