/* The time that one CPU spent in each state. Most kernels only sample it, at the scheduler's ticks,
 * and so misjudge a load that keeps step with them. This holds the samples to measured times. */
#pragma once

#include "base/common.h"

/* In the order of a line of /proc/stat. */
enum cpu_time_state {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    GUEST,
    GUEST_NICE,
    STATE_COUNT
};

/* What clocks say of an interval, in milliseconds as the states are. */
struct cpu_measures {
    int64_t elapsed;
    int64_t rest;  /* idle and I/O wait; where that is a sample too, it changes nothing */
    int64_t tasks; /* the time that tasks ran, or negative if it is not known */
};

/* Changes the states, and returns true, once the busy time that they owe or have in excess is more
 * than rounding explains. `owed` carries that from one interval to the next, and starts at 0. */
bool cpu_states_correct(int64_t states[STATE_COUNT], const struct cpu_measures *measures,
                        int64_t *owed);
