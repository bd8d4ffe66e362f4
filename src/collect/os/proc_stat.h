/* /proc/stat, which several sources need and the kernel is slow to make: read once in a tick. */
#pragma once

#include "collect/context.h"

/* Each success is matched by one proc_stat_close. */
bool proc_stat_open(const struct context *context, struct error *err);
const char *proc_stat_text(const struct context *context, struct error *err); /* or NULL */
int64_t proc_stat_time_ns(void); /* when the read of that text began, on the monotonic clock */
bool proc_stat_is_live(void);    /* the kernel makes it, and it is no copy and not LXC's */
/* The machine's context switches since it booted. */
bool proc_stat_switches(const struct context *context, uint64_t *total, struct error *err);
void proc_stat_close(void);
