/* What the ledger's programs in the kernel tell collect. Every number is a total since the thread
 * began, so a record that is lost is made up for by the next one. */
#pragma once

#include <linux/types.h>

enum ledger_feature {
    LEDGER_KILLS,
    LEDGER_MOVES,
    LEDGER_RENAMES,
    LEDGER_TASK_TIMES,
    LEDGER_TRUE_WAITS, /* needed only where the kernel counts sleep as waiting */
};

struct ledger_settings {
    __u32 own_namespace; /* pids are those of collect's namespace, and not of the first one */
    __u32 ring_bytes;
};

/* A thread that has not changed is reported once in this many passes, to show that it lives. */
enum { PASSES_PER_REFRESH = 16 };
enum { WALK_DONE, WALK_PAUSED, WALK_UNSUPPORTED };

/* Shared memory. */
struct ledger_state {
    __u64 namespace; /* its address; nothing is reported until the first pass sets it */
    __u64 level;
    __u64 pass, next_pid;
    __u64 lost_records;
};

enum ledger_record_kind {
    RECORD_SEEN,    /* by a pass over all threads */
    RECORD_FORKED,  /* it has started a thread or a process */
    RECORD_MOVED,   /* to another cgroup */
    RECORD_RENAMED, /* it still has its old name */
    RECORD_EXITED,
    RECORD_FREED, /* its last totals, with the work of exiting; only a struct thread_totals */
    RECORD_CGROUP,
    RECORD_KILL,
};

enum thread_total {
    TOTAL_CPU,
    TOTAL_USER, /* this and the next are sampled at the scheduler's ticks */
    TOTAL_SYSTEM,
    TOTAL_MINOR_FAULTS,
    TOTAL_MAJOR_FAULTS,
    TOTAL_READ,
    TOTAL_WRITTEN,
    TOTAL_CANCELLED,
    TOTAL_WAIT,
    TOTAL_VOLUNTARY,
    TOTAL_INVOLUNTARY,
    TOTAL_COUNT,
};

enum { TASK_NAME_SIZE = 16 };
enum thread_flag {
    THREAD_IN_KERNEL = 1,
    THREAD_IS_FIRST = 2, /* of its process */
    THREAD_HAS_MEMORY = 4,
    THREAD_LACKS_IO = 8, /* the kernel was built without these two accounts */
    THREAD_LACKS_WAITS = 16,
};

struct thread_totals {
    __u32 kind, flags;
    __u64 address, born_ns; /* together they tell it from every other thread, ever */
    __u64 of[TOTAL_COUNT];
};

struct thread_record {
    struct thread_totals totals;
    __u64 process_born_ns, cgroup, resident_pages;
    __u64 time_ns; /* of the exit, or of the new process's birth; all times count from the boot */
    __u32 pid, parent, user, living_threads;
    __u32 child;                  /* the new process, or 0 */
    __u32 exit_code;              /* as wait(2) gives it */
    __u32 open_files, file_limit; /* a limit of 0 means that they were not counted */
    char process_name[TASK_NAME_SIZE], name[TASK_NAME_SIZE];
};

enum { CGROUP_NAMES_SIZE = 1024, CGROUP_NAME_SIZE = 256 };

/* It comes before the first record that has this id. */
struct cgroup_record {
    __u32 kind;
    __u32 length; /* of the names; CGROUP_NAMES_SIZE or more if they did not fit */
    __u64 id;
    char names[CGROUP_NAMES_SIZE + CGROUP_NAME_SIZE]; /* from its own upwards, each with a NUL */
};

struct kill_record {
    __u32 kind, pid;
    __u64 time_ns, process_born_ns, resident_pages, cgroup;
    __u64 limit_cgroup, limit_pages; /* 0 when the machine ran out */
    char name[TASK_NAME_SIZE];
};
