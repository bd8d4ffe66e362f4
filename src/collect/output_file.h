/* Making a regular file that collect writes for the whole run. */
#pragma once

#include "base/error.h"

/* An earlier regular file becomes PATH.old, unless a collect is writing to it. Anything else in
 * the way is an error, so no link is followed. `option` is the flag that chooses the path.
 * Returns a descriptor that appends, or -1. */
int output_file_create(const char *path, const char *option, struct error *err);
