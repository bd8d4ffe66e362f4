/* Reports each thread when it forks, moves, is renamed and ends, and in a pass at each tick.
 * Nothing runs at a context switch. */
#include "collect/process/kernel/cpu_time.h"
#include "collect/process/kernel/kills.h"
#include "collect/process/kernel/walk.h"

SEC("raw_tp") int report_fork(__u64 *args) {
    TASK *child = (TASK *)args[1];
    bool is_process = BPF_CORE_READ(child, group_leader) == child;
    report_thread(args[0], RECORD_FORKED, is_process ? args[1] : 0);
    return 0;
}

SEC("raw_tp") int report_move(__u64 *args) {
    report_thread(args[2], RECORD_MOVED, 0);
    return 0;
}

/* What a program did stays its own when it executes another. Less is the cost of starting that. */
SEC("raw_tp") int report_rename(__u64 *args) {
    enum { STARTING_NS = 20000000 };
    TASK *task = (TASK *)args[0];
    if (BPF_CORE_READ(task, se.sum_exec_runtime) >= STARTING_NS &&
        BPF_CORE_READ(task, group_leader) == task)
        report_thread(args[0], RECORD_RENAMED, 0);
    return 0;
}

SEC("raw_tp") int report_exit(__u64 *args) {
    report_thread(args[0], RECORD_EXITED, 0);
    return 0;
}

/* For a program that lives a millisecond, giving its memory back is much of its work, and comes
 * after its exit was reported. This runs some milliseconds after it was reaped. */
SEC("raw_tp") int report_free(__u64 *args) {
    __u64 address = args[0];
    struct thread_totals *record = state.namespace ? begin_record(sizeof *record) : NULL;
    if (record) {
        read_totals((TASK *)address, RECORD_FREED, record);
        end_record(record, RECORD_FREED);
    }
    if (facts.features >> LEDGER_TRUE_WAITS & 1)
        bpf_map_delete_elem(&false_waits, &address);
    return 0;
}

/* A thread that is woken has just been queued. An earlier time is left from a move while it slept,
 * and the kernel is about to count all since then as waiting. */
SEC("tp_btf") int discount_sleep(__u64 *args) {
    const struct task_struct *task = (void *)args[0];
    __u64 queued = task->sched_info.last_queued, now = task->se.cfs_rq->rq->clock;
    if (!queued || queued >= now)
        return 0;
    __u64 address = args[0], slept = now - queued;
    const __u64 *earlier = bpf_map_lookup_elem(&false_waits, &address);
    if (earlier)
        slept += *earlier;
    bpf_map_update_elem(&false_waits, &address, &slept, BPF_ANY);
    return 0;
}
