/* How long tasks have run on each CPU, by the scheduler's clock. The kernel keeps that for the root
 * of cpuacct whether or not it is mounted, but shows it only under cgroup v1. */
#pragma once

#include "collect/process/kernel/cgroups.h"

/* By CPU, in nanoseconds. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, __u64);
} task_times SEC(".maps");

/* All of a CPU's own variables lie at one distance from their pointers. This one shows it. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} landmark SEC(".maps");

/* The verifier allows no arithmetic on these pointers, and any on a copy. */
static __always_inline __u64 address_of(const void *pointer) {
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

static __always_inline bool can_read_task_times(void) {
    return bpf_core_enum_value_exists(enum cgroup_subsys_id___ledger, cpuacct_cgrp_id___ledger) &&
           bpf_core_enum_value_exists(enum bpf_func_id___ledger,
                                      BPF_FUNC_map_lookup_percpu_elem___ledger);
}

__noinline int copy_task_time(__u32 cpu, __u64 past_landmark) {
    if (!can_read_task_times())
        return 0;
    const void *own_landmark = bpf_map_lookup_percpu_elem(&landmark, &(__u32){0}, cpu);
    __u64 *copy = bpf_map_lookup_elem(&task_times, &cpu);
    if (own_landmark && copy)
        bpf_probe_read_kernel(copy, sizeof *copy,
                              (const void *)(address_of(own_landmark) + past_landmark));
    return 0;
}

/* collect runs this. Returns whether the kernel has the times. */
SEC("raw_tp") int read_task_times(void *unused) {
    if (!can_read_task_times())
        return false;
    __u64 number = bpf_core_enum_value(enum cgroup_subsys_id___ledger, cpuacct_cgrp_id___ledger);
    CONTROLLER *own = controller_of((TASK *)bpf_get_current_task(), number);
    const struct cgroup_root___ledger *hierarchy = BPF_CORE_READ(own, cgroup, root);
    const struct cpuacct___ledger *machine =
        pointer_at(hierarchy, bpf_core_field_offset(hierarchy->cgrp.subsys), number);
    const struct bpf_array___ledger *map = (const void *)address_of(&landmark);
    __u64 landmark_pointer = (__u64)pointer_at(map, bpf_core_field_offset(map->pptrs), 0);
    __u64 time_pointer = (__u64)BPF_CORE_READ(machine, cpuusage);
    if (!machine || !landmark_pointer)
        return false;
    for (__u32 cpu = 0; cpu < facts.cpu_count; cpu++)
        copy_task_time(cpu, time_pointer - landmark_pointer);
    return true;
}
