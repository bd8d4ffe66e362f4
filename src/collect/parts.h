/* All sources and sinks, in the order in which they open and run. */
#pragma once

#include "collect/sink.h"
#include "collect/source.h"

enum { MOST_SOURCES = 32, MOST_SINKS = 4 };

/* Both end with NULL. The first source is always on. */
extern const struct source *const sources[MOST_SOURCES + 1];
extern const struct sink *const sinks[MOST_SINKS + 1];
