/* Giving up the capabilities that the rest of the run does not need. */
#pragma once

#include "base/capabilities.h"

/* Other users' folders, and their processes' files in /proc. */
#define NEEDS_TO_READ_ALL (CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(SYS_PTRACE))
/* CAP_PERFMON, which older headers lack. Where it is not enough, CAP_SYS_ADMIN is kept for it. */
#define NEEDS_TO_OPEN_COUNTERS (UINT64_C(1) << 38)

/* Keeps only `needs`, for good. Capabilities belong to a thread: one that starts before the
 * baseline sample calls this itself, and later ones inherit the main thread's. */
void privileges_keep(uint64_t needs);
