/* The command that --app runs. It is forked early and held, so that counters can be attached to it
 * before it executes, and so that it inherits neither our descriptors nor our raised limits. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct app {
    pid_t pid; /* 0 when there is none */
    int gate_fd;
};

/* `output_to_stderr` keeps its output out of a recording that goes to standard output. */
bool app_fork(struct app *self, const char *command, bool output_to_stderr, struct error *err);
bool app_release(struct app *self, struct error *err);
/* Does not reap it, so its last counts can still be read. */
bool app_has_ended(const struct app *self);
/* Ends it and its descendants if it still runs, and returns its exit status as a shell would. */
int app_finish(struct app *self);
