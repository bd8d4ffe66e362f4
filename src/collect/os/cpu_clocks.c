#include "collect/os/cpu_clocks.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "collect/os/proc_stat.h"

void cpu_clocks_open(struct cpu_clocks *self, const struct context *context) {
    char text[4096];
    if (!proc_stat_is_live())
        return;
    self->context = context;
    struct error unimportant;
    self->device_events.has_short_lines = true;
    kept_file_open(&self->device_events, context->root_fd, &unimportant,
                   "sys/kernel/uevent_seqnum");
    if (!read_line(context->root_fd, text, sizeof text, "sys/devices/system/cpu/nohz_full") ||
        !cpu_list_parse(text, &self->tickless))
        self->tickless = (struct cpu_list){0};
}

void cpu_clocks_close(struct cpu_clocks *self) {
    kept_file_close(&self->device_events);
    free(self->readings.items);
}

/* A CPU that went offline and came back was neither idle nor busy meanwhile. Nothing shows that but
 * the count of all devices' events. */
static bool no_device_changed(struct cpu_clocks *self) {
    struct error unimportant;
    const char *text =
        self->device_events.is_open ? kept_file_read(&self->device_events, &unimportant) : NULL;
    uint64_t before = self->device_event_count;
    return text && scan_unsigned(&text, &self->device_event_count) &&
           self->device_event_count == before;
}

void cpu_clocks_read(struct cpu_clocks *self) {
    enum { LONGEST_READ_NS = 20 * NS_PER_MS }; /* or collect was held up, and they do not match */
    if (!self->context)
        return;
    if (self->context->ledger)
        self->task_times = self->context->read_task_times(self->context->ledger);
    self->were_read_at_once = clock_monotonic_ns() - proc_stat_time_ns() < LONGEST_READ_NS;
    self->cpus_stayed_online = !self->task_times.count && no_device_changed(self);
}

static struct cpu_reading *reading_of(struct cpu_clocks *self, size_t cpu) {
    while (self->readings.count <= cpu)
        if (!ARRAY_PUSH(&self->readings))
            return NULL;
    return &self->readings.items[cpu];
}

static struct cpu_measures difference(const struct cpu_measures *now,
                                      const struct cpu_measures *before) {
    bool has_tasks = now->tasks >= 0 && before->tasks >= 0;
    return (struct cpu_measures){.elapsed = now->elapsed - before->elapsed,
                                 .rest = now->rest - before->rest,
                                 .tasks = has_tasks ? now->tasks - before->tasks : -1};
}

static void correct_cells(struct row *row, const struct cpu_measures *measures, int64_t *owed) {
    int64_t states[STATE_COUNT];
    for (size_t state = 0; state < STATE_COUNT; state++) {
        uint64_t ns;
        if (!row_get(row, state, &ns))
            return;
        states[state] = (int64_t)(ns / NS_PER_MS);
    }
    if (!cpu_states_correct(states, measures, owed))
        return;
    for (size_t state = 0; state < STATE_COUNT; state++)
        row_replace(row, state, (uint64_t)states[state] * NS_PER_MS);
}

void cpu_clocks_correct(struct cpu_clocks *self, int cpu, uint64_t rest_ns, struct row *row) {
    if (!self->were_read_at_once || cpu_list_has(&self->tickless, cpu))
        return;
    struct cpu_reading *last = reading_of(self, (size_t)cpu);
    if (!last)
        return;
    struct cpu_measures totals = {.elapsed = proc_stat_time_ns() / NS_PER_MS,
                                  .rest = (int64_t)(rest_ns / NS_PER_MS),
                                  .tasks = -1};
    if ((size_t)cpu < self->task_times.count)
        totals.tasks = (int64_t)(self->task_times.ns[cpu] / NS_PER_MS);
    struct cpu_measures measures = difference(&totals, &last->totals);
    bool is_measured = measures.tasks >= 0 || self->cpus_stayed_online;
    if (is_measured && last->sample && last->sample + 1 == self->context->samples)
        correct_cells(row, &measures, &last->owed);
    last->sample = self->context->samples;
    last->totals = totals;
}
