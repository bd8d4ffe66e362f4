/* All that wakes the interval loop early arrives as a signal, so waiting is one system call. */
#pragma once

#include <signal.h>

#include "base/common.h"

/* Call before any thread starts, so that all of them inherit the mask. */
void signals_block(void);
/* For a child, between fork and exec: the mask and dispositions that we were started with. */
void signals_restore(void);
/* The next of SIGALRM, SIGUSR1, SIGIO, SIGCHLD, SIGINT, SIGTERM, SIGQUIT and SIGHUP; or 0 once the
 * monotonic clock has reached `until_ns`. */
int signals_wait(int64_t until_ns);
/* True if a signal that ends the run is waiting. */
bool signals_stop_pending(void);
