/* /proc/stat, which two sources need and the kernel is slow to make: read once in a tick. */
#pragma once

#include "collect/context.h"

/* Each success is matched by one proc_stat_close. */
bool proc_stat_open(const struct context *context, struct error *err);
const char *proc_stat_text(const struct context *context, struct error *err); /* or NULL */
void proc_stat_close(void);
