/* Which cgroup a task is in. */
#pragma once

#include "collect/process/kernel/types.h"

/* An item of the array of pointers at this offset. */
static __always_inline const void *pointer_at(const void *structure, __u64 offset, __u64 number) {
    const void *item = NULL;
    bpf_probe_read_kernel(&item, sizeof item, structure + offset + number * sizeof item);
    return item;
}

static __always_inline CONTROLLER *controller_of(TASK *task, __u64 number) {
    const struct css_set___ledger *set = BPF_CORE_READ(task, cgroups);
    return pointer_at(set, bpf_core_field_offset(set->subsys), number);
}

/* Its cgroup of v2, or else that of v1's cpuacct. */
static __always_inline CGROUP *cgroup_of(TASK *task) {
    CGROUP *unified = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    if (BPF_CORE_READ(unified, level) ||
        !bpf_core_enum_value_exists(enum cgroup_subsys_id___ledger, cpuacct_cgrp_id___ledger))
        return unified;
    CONTROLLER *accounting = controller_of(
        task, bpf_core_enum_value(enum cgroup_subsys_id___ledger, cpuacct_cgrp_id___ledger));
    return BPF_CORE_READ(accounting, cgroup);
}

/* Under v2 it is the id that the kernel's helpers give. */
static __always_inline __u64 id_of(CGROUP *cgroup) {
    return BPF_CORE_READ(cgroup, kn, id) ^ (__u64)BPF_CORE_READ(cgroup, root, hierarchy_id) << 56;
}
