/* A BPF array with items for each possible CPU, mapped so that reading takes no system call. */
#pragma once

#include "base/error.h"

struct bpf_map;

struct cpu_array {
    void *items;
    size_t count, bytes;
};

/* The highest number that a CPU can ever have here, plus one; 0 on failure. */
size_t possible_cpu_count(struct error *err);
bool cpu_array_map(struct cpu_array *self, const struct bpf_map *map, struct error *err);
void cpu_array_unmap(struct cpu_array *self); /* takes a zeroed one */
