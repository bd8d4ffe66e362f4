/* Marks travel from `collect --mark` to the running collect over a local socket that is named after
 * the output. It is in the abstract namespace, so nothing is left on disk. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A descriptor that raises SIGIO when a mark arrives, or -1. The output must exist by now. */
int marks_listen(const char *output, struct error *err);
/* Appends a `mark` line for each one that has arrived. */
void marks_receive(int fd, struct buffer *lines);

bool marks_send(const char *output, const char *text, struct error *err);
