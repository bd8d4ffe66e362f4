/* Sums over the rows of an event file: where the time went, for each CPU, task and level. */
#pragma once

#include "analysis/sched/event_source.h"
#include "engine/summary/percentile.h"
#include "format/event_keys.h"

enum { BAND_COUNT = 8, PELT_BAND_WIDTH = 128 };

/* Keyed as event_keys.h says. All of it is weighted by time. */
struct sched_level {
    struct event_key key;
    bool is_known;
    int64_t value, since_ns;
    double known_ns, area, min, max;
    double band_ns[BAND_COUNT]; /* the last band has no upper end */
};

enum task_state { TASK_UNKNOWN, TASK_RUNNING, TASK_WAITING, TASK_SLEEPING, TASK_STATE_COUNT };

/* Keyed by pid, or by a number below NO_ID if an earlier task had that pid. */
struct task {
    struct event_key key;
    int pid, tgid;
    bool has_ended;
    char comm[64]; /* the latest; it may hold \xNN */
    enum task_state state;
    int64_t since_ns;
    double state_ns[TASK_STATE_COUNT];
    uint64_t switches, preemptions, wakeups, migrations;
    struct distribution delays_ns;
    double total_delay_ns, longest_delay_ns;
};

/* Something with a start and an end, open on a CPU. */
struct sched_span {
    bool is_open;
    int64_t since_ns;
    double excluded_ns; /* spent in hard interrupts, inside a soft one */
};

enum { BALANCE_STEPS = 3 };

/* Keyed by number. */
struct sched_cpu {
    struct event_key key;
    bool has_switched;
    int pid;
    struct sched_span running, irq, softirq, balancing[BALANCE_STEPS];
};

enum total_kind {
    TOTAL_FREQUENCY, /* CPU, Hz */
    TOTAL_IDLE,      /* CPU, state */
    TOTAL_PLACEMENT, /* pid, CPU */
    TOTAL_IRQ,       /* CPU, name */
    TOTAL_SOFTIRQ,   /* CPU, name */
    TOTAL_BALANCE,   /* CPU, name */
    TOTAL_IPI,       /* CPU, name */
    TOTAL_LOST,      /* CPU */
    TOTAL_KIND_COUNT,
};

/* Keyed as its kind says; a name is a number in `texts`. */
struct sched_total {
    struct event_key key;
    double count, ns, longest_ns;
    double moved, too_deep, too_shallow;
};

struct analysis {
    const struct event_reader *file;
    struct window window;
    struct names texts;
    struct map levels, tasks, cpus, totals[TOTAL_KIND_COUNT];
    struct map heirs; /* of int, by pid: the key of the latest task, where it is not the pid */
    size_t delay_count;
    size_t unended_turns; /* the next switch on the CPU was from another task */
};

void analysis_init(struct analysis *self, const struct event_reader *file, struct window window);
bool analysis_add(struct analysis *self, const struct sched_row *row, struct error *err);
/* Counts what is still going on, up to the file's end. */
bool analysis_finish(struct analysis *self, struct error *err);
void analysis_free(struct analysis *self);

/* For the parts of the analysis. */

/* The length of the part of this span that is inside the window. */
double analysis_overlap(const struct analysis *self, int64_t from_ns, int64_t to_ns);
/* Counts a level's present value up to `until_ns`. */
bool level_advance(struct analysis *self, struct sched_level *level, int64_t until_ns,
                   struct error *err);
bool level_add(struct analysis *self, const struct sched_row *row, struct error *err);
/* Counts it up to `at_ns`, if it exists, and no further until its next row. */
bool level_end(struct analysis *self, struct event_key key, int64_t at_ns, struct error *err);
