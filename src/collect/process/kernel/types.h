/* The fields that the ledger reads, as further layouts of the kernel's structures. */
#pragma once

#include "collect/bpf/kernel/types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    long counter;
} atomic64_t;

struct percpu_counter___ledger {
    __s64 count;
};
struct mm_struct___ledger {
    struct percpu_counter___ledger rss_stat[4];
};
struct mm_rss_stat___ledger {
    atomic64_t count[4];
};
struct mm_struct___before_6_2 {
    struct mm_rss_stat___ledger rss_stat;
};

struct kernfs_node___ledger {
    const char *name;
    __u64 id;
};
struct cgroup_subsys_state___ledger {
    struct cgroup___ledger *cgroup;
    struct cgroup_subsys_state___ledger *parent;
};
struct cgroup___ledger {
    struct cgroup_subsys_state___ledger self;
    struct kernfs_node___ledger *kn;
    struct cgroup_root___ledger *root;
    struct cgroup_subsys_state___ledger *subsys[1];
    int level;
};
struct cgroup_root___ledger {
    int hierarchy_id;
    struct cgroup___ledger cgrp;
};
struct cpuacct___ledger {
    __u64 *cpuusage;
};
struct bpf_array___ledger {
    void *pptrs[1];
};
struct css_set___ledger {
    struct cgroup_subsys_state___ledger *subsys[1];
    struct cgroup___ledger *dfl_cgrp;
};
struct page_counter___ledger {
    atomic64_t usage;
    unsigned long max;
};
struct mem_cgroup___ledger {
    struct cgroup_subsys_state___ledger css;
    struct page_counter___ledger memory, memsw;
};

struct xa_node___ledger {
    unsigned char shift;
    void *slots[64];
};
struct xarray___ledger {
    void *xa_head;
};
struct idr___ledger {
    struct xarray___ledger idr_rt;
};
struct pid_namespace___ledger {
    struct idr___ledger idr;
};
struct upid___ledger {
    int nr;
    struct pid_namespace___ledger *ns;
};
struct hlist_node___ledger {
    void *next;
};
struct hlist_head___ledger {
    struct hlist_node___ledger *first;
};
struct pid___ledger {
    unsigned level;
    struct hlist_head___ledger tasks[1];
    struct upid___ledger numbers[1];
};

struct fdtable___ledger {
    unsigned max_fds;
    unsigned long *open_fds;
};
struct files_struct___ledger {
    struct fdtable___ledger *fdt;
};
struct rlimit___ledger {
    unsigned long rlim_cur;
};
struct signal_struct___ledger {
    struct {
        int counter;
    } live;
    struct rlimit___ledger rlim[8];
};
struct cred___ledger {
    struct {
        unsigned val;
    } uid;
};
struct task_io_accounting___ledger {
    __u64 read_bytes, write_bytes, cancelled_write_bytes;
};
struct sched_entity___ledger {
    __u64 sum_exec_runtime;
};
struct task_struct___ledger {
    unsigned flags;
    int pid, tgid, exit_code;
    char comm[16];
    __u64 start_boottime, utime, stime;
    unsigned long min_flt, maj_flt, nvcsw, nivcsw;
    struct sched_entity___ledger se;
    struct sched_info sched_info;
    struct task_io_accounting___ledger ioac;
    struct task_struct___ledger *group_leader, *real_parent;
    struct pid___ledger *thread_pid;
    struct hlist_node___ledger pid_links[1];
    struct signal_struct___ledger *signal;
    const struct cred___ledger *real_cred;
    struct mm_struct___ledger *mm;
    struct files_struct___ledger *files;
    struct css_set___ledger *cgroups;
};

#pragma clang attribute pop

enum cgroup_subsys_id___ledger { cpuacct_cgrp_id___ledger, memory_cgrp_id___ledger };
enum bpf_func_id___ledger { BPF_FUNC_map_lookup_percpu_elem___ledger };

/* Not typedefs, which libbpf would look for in the kernel. */
#define TASK const struct task_struct___ledger
#define CGROUP const struct cgroup___ledger
#define CONTROLLER const struct cgroup_subsys_state___ledger
