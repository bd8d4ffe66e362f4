#include "collect/os/cpu_states.h"

#include <stdlib.h>

/* /proc/stat counts in steps of 10 ms, and a running task's clock is up to a tick behind. */
enum { ROUNDING_MS = 20 };

struct state_group {
    const enum cpu_time_state *items;
    size_t count;
};

static const enum cpu_time_state task_states[] = {USER, NICE, SYSTEM, GUEST, GUEST_NICE};
static const enum cpu_time_state rest_states[] = {IDLE, IOWAIT};
static const struct state_group tasks = {task_states, COUNT_OF(task_states)};
static const struct state_group rest = {rest_states, COUNT_OF(rest_states)};

static int64_t within(int64_t value, int64_t least, int64_t most) {
    if (value > most)
        value = most;
    return value < least ? least : value;
}

static int64_t sum_of(const int64_t *states, const struct state_group *group) {
    int64_t sum = 0;
    for (size_t i = 0; i < group->count; i++)
        sum += states[group->items[i]];
    return sum;
}

/* In the samples' proportions. With none, all goes to the first state, as in getrusage. */
static void share_out(int64_t *states, const struct state_group *group, int64_t total) {
    int64_t sampled = sum_of(states, group);
    enum cpu_time_state largest = group->items[0];
    for (size_t i = 0; sampled && i < group->count; i++) {
        enum cpu_time_state state = group->items[i];
        states[state] = (int64_t)((double)states[state] * (double)total / (double)sampled);
        if (states[state] > states[largest])
            largest = state;
    }
    states[largest] += total - sum_of(states, group);
}

/* Whether a clock includes stolen time and interrupts depends on how the kernel was built. */
static int64_t nearest_possible(int64_t busy, const int64_t *states,
                                const struct cpu_measures *measures) {
    if (measures->tasks >= 0)
        return within(busy, measures->tasks - states[STEAL],
                      measures->tasks + states[IRQ] + states[SOFTIRQ]);
    int64_t awake = measures->elapsed - measures->rest;
    return within(busy, awake - states[STEAL], awake);
}

bool cpu_states_correct(int64_t states[STATE_COUNT], const struct cpu_measures *measures,
                        int64_t *owed) {
    int64_t interrupts = states[IRQ] + states[SOFTIRQ];
    int64_t sampled = sum_of(states, &tasks) + interrupts;
    int64_t available = measures->elapsed - states[STEAL];
    /* A sandbox's kernel may count nothing at all. */
    if (sampled + sum_of(states, &rest) == 0 || available < interrupts)
        return false;
    *owed += nearest_possible(sampled, states, measures) - sampled;
    if (llabs(*owed) <= ROUNDING_MS)
        return false;
    int64_t busy = within(sampled + *owed, interrupts, available);
    *owed = within(*owed - (busy - sampled), -ROUNDING_MS, ROUNDING_MS);
    share_out(states, &tasks, busy - interrupts);
    share_out(states, &rest, available - busy);
    return true;
}
