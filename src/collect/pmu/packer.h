/* Packs one family's events into as few groups as it can, keeping each bundle in one group. */
#pragma once

#include "collect/pmu/group.h"
#include "collect/pmu/selection.h"

/* Appends the groups. An event that no counter is free for gets its `why_not`. */
bool pack_family(const struct family *family, struct selection *selection, struct prober *prober,
                 group_list *groups, struct error *err);
