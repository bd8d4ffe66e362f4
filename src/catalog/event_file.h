/* Our own format of event files, and how the importers add events. */
#pragma once

#include "catalog/data_file.h"
#include "catalog/events.h"

data_file_parser event_file_parse; /* into a struct event_set */

/* Lays an event over any earlier one of its name. The name, the encoding and `attributes` (words
 * as on an event line) are copied; the file must last as long as the set. False when memory ran
 * out. */
bool event_set_put(struct event_set *self, struct event event, const char *attributes);
/* True if one is for a hybrid CPU's big cores and the other for its small ones. */
bool encodings_are_twins(const char *one, const char *other);
