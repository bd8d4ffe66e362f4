/* Parsing JSON with jansson, safely when memory runs out. Never call json_load* directly. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The tree of an object or an array, for json_decref; or NULL. `err->number` is ENOMEM if memory
 * ran out. Otherwise the cause quotes the text near the mistake, so hide it if that is secret. */
json_t *json_parse(const char *text, const char *file, struct error *err);
/* A member's text, or "" if `object` has no such string. */
const char *json_text(const json_t *object, const char *key);
