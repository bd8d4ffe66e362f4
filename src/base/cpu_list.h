/* Sets of CPUs in the kernel's list form, such as "0-1,4-5". */
#pragma once

#include "base/buffer.h"

enum { MOST_CPUS = 8192 }; /* the largest NR_CPUS of any architecture */

struct cpu_list {
    uint64_t bits[MOST_CPUS / 64];
};

/* Empty text is the empty set, and a newline may end it. */
bool cpu_list_parse(const char *text, struct cpu_list *list);
void cpu_list_format(const struct cpu_list *list, struct buffer *out);
void cpu_list_add(struct cpu_list *list, int cpu);
bool cpu_list_has(const struct cpu_list *list, int cpu);
size_t cpu_list_count(const struct cpu_list *list);
/* The lowest member above `cpu`, or -1. Start from -1. */
int cpu_list_next(const struct cpu_list *list, int cpu);
