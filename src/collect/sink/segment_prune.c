#include "collect/sink/segment_prune.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static int64_t last_known_ns(const struct segment_name *name) {
    return segment_name_is_open(name) ? name->start_ns : name->end_ns;
}

/* By distance from now, and not by time: what a wrong clock once dated far ahead would otherwise
 * outlive everything that is recorded after it. */
static int compare_farthest_first(const void *left, const void *right, void *now_ns) {
    int64_t a =
        llabs(*(int64_t *)now_ns - last_known_ns(&((const struct segment_file *)left)->name));
    int64_t b =
        llabs(*(int64_t *)now_ns - last_known_ns(&((const struct segment_file *)right)->name));
    return (a < b) - (a > b);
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
    if (deleted)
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
    ARRAY_EACH (segment, list) {
        bool too_old = keep.ns && now_ns - last_known_ns(&segment->name) > keep.ns;
        if (!too_old && (!keep.bytes || total <= keep.bytes))
            continue;
        /* One that stays is not made up for by deleting a newer one. */
        total -= segment->size;
        done &= delete_segment(folder_fd, &segment->name, pruned, err);
    }
    return done;
}
