/* Our own format of event files, and how the importers add events. */
#pragma once

#include "catalog/data_file.h"
#include "catalog/events.h"

data_file_parser event_file_parse; /* into a struct event_set */

/* Lays an event over any earlier one of its name. The name, the encoding and `attributes` (words
 * as on an event line) are copied; the file must last as long as the set. False when memory ran
 * out. */
bool event_set_put(struct event_set *self, struct event event, const char *attributes);
/* Puts a copy of `model`, and of its twin, under another name and with further attributes. */
bool event_set_put_like(struct event_set *self, const struct event *model, const char *name,
                        const char *file, const char *more_attributes);
/* The new group, which is empty; or NULL. */
struct event_group *event_set_add_group(struct event_set *self, const char *file, size_t line);
bool event_group_add(struct event_group *self, size_t event); /* ignores a repeat */

bool event_name_is_allowed(const char *name);
/* The length of the PMU/TERMS/MODIFIERS at `at`, with any blanks among its terms; or 0. */
size_t event_encoding_length(const char *at);
/* Appends the modifier that sets a term, such as ":c1" for cmask=1. */
void event_append_modifier(struct buffer *name, const char *term, uint64_t value);
void event_append_attribute(struct buffer *words, const struct attribute *attribute);
/* True if one is for a hybrid CPU's big cores and the other for its small ones. */
bool encodings_are_twins(const char *one, const char *other);
