/* Deletes the segments that --keep does not allow. */
#pragma once

#include "collect/sink/segment_plan.h"
#include "format/segment_folder.h"

/* What has been deleted. Start from a zeroed one. */
struct pruned {
    uint64_t count;
    int64_t from_ns, to_ns;
};

/* How far the wall clock was stepped forward lately. Start from a zeroed one. */
struct clock_steps {
    bool has_looked;
    int64_t boot_wall_ns; /* the wall clock less the time since the boot, when last looked at */
    int64_t ahead_ns;
    int64_t stepped_ns; /* since the boot */
};

/* The age that segments may reach by the wall clock. A step forward does not age them, or one wrong
 * setting of the clock would delete the history; it counts once it has held for `keep_ns`. */
int64_t segment_age_limit(struct clock_steps *steps, int64_t keep_ns, int64_t wall_ns,
                          int64_t boot_ns);

/* `list` holds the candidates, and is reordered. */
bool segment_prune(int folder_fd, segment_list *list, struct segment_limit keep, int64_t now_ns,
                   struct pruned *pruned, struct error *err);
