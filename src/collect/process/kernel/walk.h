/* A pass over all threads, through the tree that numbers them. The kernel's task iterator would
 * show only collect's own pid namespace, which in a pod holds nothing else. */
#pragma once

#include "collect/process/kernel/report.h"

enum { SLOT_BITS = 6, SLOTS = 1 << SLOT_BITS, TAG_MASK = 3, NODE_TAG = 2 };
enum { REMEMBERED_THREADS = 1 << 15 };

/* By the low bits of a thread's number: its stamp when it was last reported. Threads that share a
 * place are merely reported every time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, REMEMBERED_THREADS / 2);
    __type(key, __u32);
    __type(value, __u32[2]);
} reported SEC(".maps");

/* A copy of the node that the walk is at. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64[SLOTS]);
} node_copy SEC(".maps");

static __always_inline __u64 *copied_slots(void) {
    return bpf_map_lookup_elem(&node_copy, &(__u32){0});
}

static __always_inline __u64 slot_at(const __u64 *slots, __u64 number) {
    asm volatile("" : "+r"(number)); /* or clang drops the mask, which the verifier needs */
    return slots[number % SLOTS];
}

/* It changes when the thread has run, and when a sleeping process has lost memory. */
static __always_inline __u32 stamp_of(TASK *task) {
    enum { SPREAD = 0x9e3779b1 };
    __u32 stamp = BPF_CORE_READ(task, se.sum_exec_runtime) ^ (__u64)task >> 6;
    if (BPF_CORE_READ(task, group_leader) != task)
        return stamp;
    const struct mm_struct___ledger *memory = BPF_CORE_READ(task, mm);
    return memory ? stamp + resident_pages(memory) * SPREAD : stamp;
}

/* Returns 0 if the ring must be emptied first. */
__noinline int visit_thread(__u64 pid_address, __u64 number) {
    const struct pid___ledger *pid = (const void *)pid_address;
    const void *link = BPF_CORE_READ(pid, tasks[0].first);
    __u32 pair = number % REMEMBERED_THREADS / 2;
    __u32 *stamps = bpf_map_lookup_elem(&reported, &pair);
    if (!link || !stamps)
        return 1;
    TASK *task = link - bpf_core_field_offset(struct task_struct___ledger, pid_links);
    __u32 stamp = stamp_of(task);
    if (stamps[number & 1] == stamp && (number + state.pass) % PASSES_PER_REFRESH)
        return 1;
    if (ring_is_fuller_than(1))
        return 0;
    stamps[number & 1] = stamp;
    report_thread((__u64)task, RECORD_SEEN, 0);
    return 1;
}

__noinline int visit_leaf(void) {
    const __u64 *slots = copied_slots();
    for (int i = 0; slots && i < SLOTS; i++) {
        __u64 number = state.next_pid, entry = slot_at(slots, number);
        if (entry && !(entry & TAG_MASK) && !visit_thread(entry, number))
            return 0;
        state.next_pid = number + 1;
        if (state.next_pid % SLOTS == 0)
            break;
    }
    return 1;
}

__noinline int first_used_slot(__u64 from) {
    const __u64 *slots = copied_slots();
    for (__u64 i = 0; slots && i < SLOTS; i++) {
        __u64 slot = from + i;
        if (slot >= SLOTS)
            break;
        if (slot_at(slots, slot))
            return slot;
    }
    return SLOTS;
}

enum { STEP_AT_END, STEP_RING_FULL, STEP_TAKEN };

/* Goes down to the first leaf from `next_pid` on, and visits its threads. */
__noinline int take_step(void) {
    enum { DEEPEST_TREE = 4 }; /* a pid has 22 bits at most */
    const struct pid_namespace___ledger *namespace = (const void *)state.namespace;
    __u64 entry = (__u64)BPF_CORE_READ(namespace, idr.idr_rt.xa_head);
    __u64 *slots = copied_slots();
    for (int depth = 0; slots && depth < DEEPEST_TREE && (entry & TAG_MASK) == NODE_TAG; depth++) {
        const struct xa_node___ledger *node = (const void *)(entry - NODE_TAG);
        __u64 shift = BPF_CORE_READ(node, shift), place = state.next_pid >> shift;
        if (depth == 0 && place >= SLOTS)
            break;
        if (bpf_core_read(slots, sizeof(__u64[SLOTS]), &node->slots) != 0)
            break;
        if (shift == 0)
            return visit_leaf() ? STEP_TAKEN : STEP_RING_FULL;
        __u64 slot = first_used_slot(place % SLOTS);
        if (slot != place % SLOTS)
            state.next_pid = (place - place % SLOTS + slot) << shift;
        if (slot >= SLOTS)
            return STEP_TAKEN;
        entry = slot_at(slots, slot);
    }
    return STEP_AT_END;
}

static __always_inline void choose_namespace(void) {
    TASK *collect = (TASK *)bpf_get_current_task();
    const struct pid___ledger *pid = BPF_CORE_READ(collect, thread_pid);
    state.level = settings.own_namespace ? BPF_CORE_READ(pid, level) : 0;
    const struct upid___ledger *number = number_at(pid, state.level);
    state.namespace = (__u64)BPF_CORE_READ(number, ns);
}

/* collect runs this until it is done. Each run is short, as nothing else can have its CPU. */
SEC("raw_tp") int walk(void *unused) {
    enum { STEPS_AT_ONCE = 32 };
    const struct xa_node___ledger *node = NULL;
    if (bpf_core_field_size(node->slots) != sizeof(__u64[SLOTS]))
        return WALK_UNSUPPORTED;
    if (!state.namespace)
        choose_namespace();
    for (int i = 0; i < STEPS_AT_ONCE; i++) {
        int outcome = take_step();
        if (outcome != STEP_TAKEN)
            return outcome == STEP_AT_END ? WALK_DONE : WALK_PAUSED;
    }
    return WALK_PAUSED;
}
