#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/pmu/perf.h"
#include "collect/pmu/state.h"

struct perf_target {
    struct perf *perf;
    bool of_cgroup;
    struct charged_cgroup *charged; /* in place of counters, or NULL */
    struct spread spread; /* for tasks, only its list is used: each thread's counters together */
    size_t per_thread;
    unsigned generation;
    int64_t read_ns; /* of a cgroup: just before its counters were last read, or opened */
    uint64_t least_cpu_ns;
};

static bool is_counted_for_threads(const struct perf *perf, const struct group *group) {
    return group->family->kind == FAMILY_SOFTWARE ||
           (group->family->kind == FAMILY_CORE && !perf->tasks_without_core);
}

size_t perf_descriptors_per_thread(const struct perf *perf) {
    size_t count = 0;
    if (!perf)
        return 0;
    ARRAY_EACH (group, &perf->plan.groups)
        for (size_t unit = 0; unit < group->family->units.count; unit++)
            count += is_counted_for_threads(perf, group) ? group_descriptors(group, unit, true) : 0;
    return count;
}

size_t perf_descriptors_per_cgroup(const struct perf *perf) {
    if (!perf || perf->plan.prober.access != ACCESS_MACHINE)
        return 0;
    return perf->charges ? 1 : plan_descriptors_on_cpus(&perf->plan, true);
}

void perf_expect_cgroups(struct perf *perf, int hierarchy_fd) {
    struct statfs hierarchy;
    if (!perf_descriptors_per_cgroup(perf) || perf->context->checking ||
        fstatfs(hierarchy_fd, &hierarchy) != 0 || hierarchy.f_type != CGROUP2_SUPER_MAGIC)
        return;
    struct error why;
    char text[ERROR_TEXT_SIZE];
    perf->charges = charges_open(&perf->system, &why);
    if (!perf->charges)
        log_detail("each cgroup gets counters of its own: %s", error_text(&why, text));
}

void perf_skip_target(struct context *context, const char *name, const struct error *why) {
    enum { MOST_SAID = 3 };
    static size_t said;
    size_t before = context->skipped.count;
    context_skip(context, name, why);
    /* What is skipped later is said at once; at the start, one line sums up all the rest. */
    char text[ERROR_TEXT_SIZE];
    if (!context->recording && !context->checking && context->skipped.count > before &&
        said++ < MOST_SAID)
        log_note("no %s: %s", name, error_text(why, text));
}

/* The kernel gives a task only the counters that its CPU's own groups leave free, and does not
 * make the two take turns. So unless both fit, one of them must do without. */
static void settle_pmu(struct perf *perf) {
    if (perf->pmu_is_settled || perf->plan.prober.access != ACCESS_MACHINE)
        return;
    perf->pmu_is_settled = true;
    if (perf->plan.core_fits_twice)
        return;
    perf->tasks_without_core = perf_settings.pmu_for == PMU_FOR_DEFAULT
                                   ? perf->context->app_command != NULL
                                   : perf_settings.pmu_for == PMU_FOR_SYSTEM;
    const char *loser = perf->tasks_without_core ? "process" : "system";
    struct error why;
    error_set(&why, NULL, "the counters do not suffice for both the system and a process");
    error_fix(&why, "--pmu-for %s gives them to the %s", loser, loser);
    perf_skip_target(perf->context,
                     perf->tasks_without_core ? "hardware events of processes"
                                              : "hardware events of the system",
                     &why);
    if (!perf->tasks_without_core)
        system_leave_core_pmu(&perf->system);
}

static bool make(struct perf *perf, int cgroup_fd, struct perf_target **target, struct error *err) {
    if (!perf->target_tally.sums && !tally_init(&perf->target_tally, &perf->plan))
        return error_no_memory(err);
    *target = allocate(sizeof **target, err);
    if (!*target)
        return false;
    **target = (struct perf_target){.perf = perf,
                                    .of_cgroup = cgroup_fd >= 0,
                                    .spread = {.plan = &perf->plan,
                                               .cgroup_fd = cgroup_fd,
                                               .without_core = perf->system.cpus.without_core},
                                    .generation = perf->context->topology.generation,
                                    .read_ns = clock_monotonic_ns()};
    return true;
}

bool perf_target_for_tasks(struct perf *perf, struct perf_target **target, struct error *err) {
    *target = NULL;
    if (perf)
        settle_pmu(perf);
    return !perf_descriptors_per_thread(perf) || make(perf, -1, target, err);
}

static bool open_cgroup(struct perf_target *self, struct error *err) {
    struct perf *perf = self->perf;
    if (perf->charges) {
        self->charged = charges_add(perf->charges, self->spread.cgroup_fd);
        return self->charged || error_errno(err, NULL, "add it to the BPF program's accounts");
    }
    perf->plan.counts_cgroups = true;
    return spread_open_cpus(&self->spread, err);
}

bool perf_target_for_cgroup(struct perf *perf, int cgroup_fd, struct perf_target **target,
                            struct error *err) {
    *target = NULL;
    if (!perf_descriptors_per_cgroup(perf))
        return true;
    if (make(perf, cgroup_fd, target, err) && *target && open_cgroup(*target, err))
        return true;
    if (err->number == ENOENT) {
        error_set(err, NULL, "the cgroup is gone, or the perf_event controller does not cover it");
        err->number = ENOENT;
    }
    perf_target_free(*target);
    *target = NULL;
    return false;
}

/* Returns an errno, or 0. */
static int open_thread(struct perf_target *self, pid_t thread, enum counter_use use) {
    ARRAY_EACH (group, &self->perf->plan.groups) {
        size_t units = is_counted_for_threads(self->perf, group) ? group->family->units.count : 0;
        for (size_t unit = 0; unit < units; unit++) {
            struct counter *counter;
            if (!counter_add(&self->spread.counters, group, unit, use, &counter))
                return ENOMEM;
            if (counter && !counter_open(counter, ON_THREAD(thread)))
                return errno;
        }
    }
    return 0;
}

bool perf_target_add_thread(struct perf_target *target, pid_t thread, bool from_exec,
                            struct error *err) {
    if (!target)
        return true;
    counter_list *counters = &target->spread.counters;
    size_t first = counters->count;
    int failure = open_thread(target, thread, from_exec ? COUNT_TASKS_FROM_EXEC : COUNT_TASKS);
    if (failure) {
        counter_list_cut(counters, first);
        return access_explain(target->perf->context->root_fd, failure, err);
    }
    target->per_thread = counters->count - first;
    return true;
}

/* On a hybrid CPU a thread's group is enabled wherever the thread runs, but can run on one core
 * type only. The time is shared out among the types, by how long their groups ran. */
static void share_out_time(struct counter *const *counters, size_t count, size_t type_count) {
    uint64_t ran[MOST_CORE_TYPES] = {0}, ran_anywhere = 0;
    unsigned types = 0;
    for (size_t i = 0; i < count; i++)
        if (counters[i]->group->family->kind == FAMILY_CORE) {
            counters[i]->core_type = counters[i]->unit;
            ran[counters[i]->unit] += counters[i]->running;
            ran_anywhere += counters[i]->running;
            types |= 1U << counters[i]->unit;
        }
    bool all_types_count = types == (1U << type_count) - 1;
    for (size_t i = 0; i < count; i++) {
        struct counter *counter = counters[i];
        if (counter->group->family->kind != FAMILY_CORE || (all_types_count && !ran_anywhere))
            continue;
        uint64_t here = ran[counter->unit];
        if (all_types_count || ran_anywhere > counter->enabled)
            here = (uint64_t)((double)counter->enabled * (double)here / (double)ran_anywhere + 0.5);
        counter->enabled = here > counter->running ? here : counter->running;
    }
}

static void follow_cpus(struct perf_target *self) {
    struct context *context = self->perf->context;
    const struct system *system = &self->perf->system;
    struct cpu_list stale = system->stale;
    if (!spread_find_stale(&self->spread, &stale) && !system->any_stale &&
        self->generation == context->topology.generation)
        return;
    self->generation = context->topology.generation;
    spread_close_cpus(&self->spread, &stale);
    struct error why;
    if (!spread_open_cpus(&self->spread, &why))
        context_skip(context, "perf for a cgroup on some CPUs", &why);
}

/* The kernel times a cgroup's counters by a clock of the cgroup's. Switching in a task that has
 * counters of its own sets that clock's last reading back (perf_cgroup_set_timestamp), so that the
 * same time is added again. The counts stay right. We can tell only if the time is impossible. */
static void read_cgroup(struct perf_target *self) {
    struct context *context = self->perf->context;
    if (self->generation != context->topology.generation)
        spread_close_cpus(&self->spread, NULL);
    int64_t since_ns = self->read_ns;
    self->read_ns = clock_monotonic_ns();
    readers_read(self->perf->system.readers, &self->spread.counters);
    int64_t span_ns = clock_monotonic_ns() - since_ns;
    uint64_t most_ns = (uint64_t)(span_ns + span_ns / 100 + NS_PER_MS); /* two clocks differ */

    bool any_wrong = false;
    ARRAY_EACH (each, &self->spread.counters) {
        struct counter *counter = *each;
        counter->times_are_wrong = counter->reading == READING_GOOD && counter->enabled > most_ns;
        any_wrong |= counter->times_are_wrong;
    }
    if (!any_wrong || context->baseline)
        return;
    struct error why;
    error_set(&why, NULL,
              "the kernel gave a cgroup more time than had passed, so its enabled and running "
              "times are empty, and so are the counts that would be scaled by them");
    error_fix(&why, "Count no process (--app, --pid, perf stat) at the same time");
    context_skip(context, "perf times of cgroups in some intervals", &why);
}

/* A group is enabled for as long as its tasks run. False if a read failed. */
static bool sum_enabled_time(const struct perf_target *self, uint64_t *ns) {
    const struct group *clock = self->spread.counters.items[0]->group;
    bool known = true;
    *ns = 0;
    ARRAY_EACH (counter, &self->spread.counters)
        if ((*counter)->group == clock) {
            known &= (*counter)->reading == READING_GOOD;
            *ns += (*counter)->enabled;
        }
    return known;
}

void perf_target_expect_cpu_time(struct perf_target *target, uint64_t least_ns) {
    if (target)
        target->least_cpu_ns = least_ns;
}

static bool lacks_threads(const struct perf_target *self) {
    uint64_t counted_ns;
    if (!self->least_cpu_ns || !self->spread.counters.count ||
        !sum_enabled_time(self, &counted_ns) || counted_ns >= self->least_cpu_ns)
        return false;
    struct error why;
    error_set(&why, NULL, "threads ran that had started while the counters were attached");
    error_fix(&why, "Record again, or start the program with --app");
    context_skip(self->perf->context, "perf events of a process in some intervals", &why);
    return true;
}

void perf_target_sample(struct perf_target *target, const char *scope, const char *id) {
    if (!target || !target->perf->rows)
        return;
    struct perf *perf = target->perf;
    if (target->charged) {
        tally_clear(&perf->target_tally);
        if (charges_tally(perf->charges, target->charged, &perf->target_tally))
            tally_write(&perf->target_tally, TALLY_ANY, rows_get(perf->rows, scope, id));
        return;
    }
    const counter_list *counters = &target->spread.counters;
    if (target->of_cgroup)
        read_cgroup(target);
    else
        readers_read(NULL, counters);

    size_t type_count = perf->plan.families.core.units.count;
    for (size_t i = 0; type_count > 1 && target->per_thread && i < counters->count;
         i += target->per_thread)
        share_out_time(counters->items + i, target->per_thread, type_count);
    counter_list_join(counters);
    tally_clear(&perf->target_tally);
    ARRAY_EACH (counter, counters)
        tally_add(&perf->target_tally, *counter);
    if (!target->spread.has_gaps && !lacks_threads(target))
        tally_write(&perf->target_tally, TALLY_ANY, rows_get(perf->rows, scope, id));
    if (target->of_cgroup)
        follow_cpus(target);
}

bool perf_target_cpu_time(const struct perf_target *target, uint64_t *ns) {
    return target && target->spread.counters.count &&
           target->spread.counters.items[0]->group->family->kind == FAMILY_SOFTWARE &&
           sum_enabled_time(target, ns);
}

void perf_target_free(struct perf_target *target) {
    if (!target)
        return;
    charges_remove(target->perf->charges, target->charged);
    spread_free(&target->spread);
    free(target);
}
