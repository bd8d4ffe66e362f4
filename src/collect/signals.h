/* Everything that wakes the interval loop arrives as a signal, so a tick costs one system call. */
#pragma once

#include <signal.h>
#include <time.h>

#include "base/error.h"

/* Call before any thread starts, so that all of them inherit the mask. */
void signals_block(void);
/* For a child, between fork and exec: the mask and dispositions that we were started with. */
void signals_restore(void);
/* The next of SIGALRM, SIGUSR1, SIGIO, SIGCHLD, SIGINT, SIGTERM, SIGQUIT and SIGHUP. */
int signals_wait(void);
/* True if a signal that ends the run is waiting. */
bool signals_stop_pending(void);

/* Raises SIGALRM at `first_ns` on the monotonic clock and, unless that is 0, every `period_ns`
 * after it. The times are absolute, so a late tick does not move the later ones. */
bool signals_set_alarm(int64_t first_ns, int64_t period_ns, struct error *err);
