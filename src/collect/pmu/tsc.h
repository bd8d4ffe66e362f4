/* The rate of x86's time-stamp counter, which the kernel does not publish. */
#pragma once

#include "base/common.h"

struct tsc_mark {
    uint64_t ticks; /* 0 where there is no such counter */
    int64_t ns;
};

struct tsc_mark tsc_mark(void);
/* Compares the counter with the clock since `start`, which spans a millisecond at least. The result
 * is rounded to a megahertz, so that runs on one machine agree. 0 if there is no counter. */
double tsc_hz_since(struct tsc_mark start);
