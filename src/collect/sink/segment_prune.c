#include "collect/sink/segment_prune.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

#define LEAST_STEP_NS (60 * NS_PER_SECOND)

int64_t segment_age_limit(struct clock_steps *steps, int64_t keep_ns, int64_t wall_ns,
                          int64_t boot_ns) {
    int64_t step_ns = steps->has_looked ? wall_ns - boot_ns - steps->boot_wall_ns : 0;
    steps->has_looked = true;
    steps->boot_wall_ns = wall_ns - boot_ns;
    if (llabs(step_ns) > LEAST_STEP_NS) {
        steps->ahead_ns += step_ns;
        steps->stepped_ns = boot_ns;
    }
    if (steps->ahead_ns < 0 || boot_ns - steps->stepped_ns > keep_ns)
        steps->ahead_ns = 0;
    return steps->ahead_ns < INT64_MAX - keep_ns ? keep_ns + steps->ahead_ns : INT64_MAX;
}

static int64_t last_known_ns(const struct segment_name *name) {
    return segment_name_is_open(name) ? name->start_ns : name->end_ns;
}

/* By distance from now, and not by time: what a wrong clock once dated far ahead would otherwise
 * outlive everything that is recorded after it. */
static int compare_farthest_first(const void *left, const void *right, void *now_ns) {
    const struct segment_name *a = &((const struct segment_file *)left)->name;
    const struct segment_name *b = &((const struct segment_file *)right)->name;
    int64_t a_ns = llabs(*(int64_t *)now_ns - last_known_ns(a));
    int64_t b_ns = llabs(*(int64_t *)now_ns - last_known_ns(b));
    return COMPARE(b_ns, a_ns);
}

static void note(struct pruned *pruned, const struct segment_name *name) {
    if (!pruned->count++ || name->start_ns < pruned->from_ns)
        pruned->from_ns = name->start_ns;
    if (last_known_ns(name) > pruned->to_ns)
        pruned->to_ns = last_known_ns(name);
}

/* One that the uploader holds or has just deleted is no loss, and no fault. */
static bool delete_segment(int folder_fd, const struct segment_name *name, struct pruned *pruned,
                           struct error *err) {
    char file_name[SEGMENT_NAME_SIZE];
    int fd = segment_folder_claim(folder_fd, segment_name_format(name, file_name));
    bool deleted = fd >= 0 && unlinkat(folder_fd, file_name, 0) == 0;
    close_if_open(&fd);
    if (deleted && !*name->side)
        note(pruned, name);
    return deleted || errno == ENOENT || errno == EWOULDBLOCK ||
           error_errno(err, file_name, "delete");
}

bool segment_prune(int folder_fd, segment_list *list, struct segment_limit keep, int64_t now_ns,
                   struct pruned *pruned, struct error *err) {
    uint64_t total = 0;
    ARRAY_EACH (segment, list)
        total += segment->size;
    if (list->count)
        qsort_r(list->items, list->count, sizeof *list->items, compare_farthest_first, &now_ns);

    bool done = true;
    int64_t deleted_start_ns = -1; /* a segment and its side files go together */
    ARRAY_EACH (segment, list) {
        bool too_old = keep.ns && now_ns - last_known_ns(&segment->name) > keep.ns;
        bool too_much = keep.bytes && total > keep.bytes;
        if (!too_old && !too_much && segment->name.start_ns != deleted_start_ns)
            continue;
        deleted_start_ns = segment->name.start_ns;
        /* One that stays is not made up for by deleting a newer one. */
        total -= segment->size;
        done &= delete_segment(folder_fd, &segment->name, pruned, err);
    }
    return done;
}
