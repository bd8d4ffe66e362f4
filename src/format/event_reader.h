/* Reads a scheduler event file, row by row, and passes over what it does not know. */
#pragma once

#include "format/recording.h"
#include "format/sched_format.h"
#include "format/side_file.h"

enum { NO_ID = -1, MOST_IDLE_STATES = 32 };

/* Its texts are never NULL, and are good until the next row is read. */
struct sched_row {
    int64_t uptime_ns;
    enum sched_event event;
    int64_t value; /* 0 unless `has_value` */
    bool has_value;
    int cpu;
    int pid, tgid, prio, other_pid, other_cpu, prev_cpu; /* NO_ID where the cell is empty */
    const char *comm, *other_comm, *name, *caller;
};

struct idle_state {
    int cpu, state;
    char name[32];
    double target_ns; /* the shortest sleep that makes it pay, or NAN */
};

struct event_reader {
    int64_t start_wall_ns, start_uptime_ns;
    char kernel[65]; /* its release; may be empty */
    bool filtered;   /* only some tasks were traced */
    string_list signals;
    pair_list skipped;
    ARRAY_OF(struct idle_state) idle_states;

    /* These are known once all rows are read. */
    int64_t end_uptime_ns;
    bool ended, hit_size_limit;
    size_t first_passed_over, first_late; /* the line of such a row, or 0 */
    size_t row_count, late_count;

    struct side_file file;
};

/* Reads the header. event_reader_close is due whether or not this succeeds. */
bool event_reader_open(struct event_reader *self, const char *path, struct error *err);

typedef bool row_visitor(void *state, const struct sched_row *row, struct error *err);
/* Shows `visit` every row. An error of `visit` that has no place gets the row's. */
bool event_reader_visit(struct event_reader *self, row_visitor *visit, void *state,
                        struct error *err);

/* Warns of what the file lacks, once all rows are read. */
void event_reader_warn(const struct event_reader *self);

static inline bool event_reader_is_open(const struct event_reader *self) {
    return self->file.header.stream;
}
const char *event_reader_name(const struct event_reader *self);
/* True if the signal was recorded, so that having no rows of it means that nothing happened. */
bool event_reader_has(const struct event_reader *self, const char *signal);
int64_t event_reader_uptime_at(const struct event_reader *self, int64_t wall_ns);
void event_reader_close(struct event_reader *self); /* takes a zeroed one */
