#include "collect/pmu/tsc.h"

#include <time.h>

struct tsc_mark tsc_mark(void) {
    struct tsc_mark best = {0};
#if defined(__x86_64__)
    /* An interrupt between the readings would skew one try, so the quickest is kept. */
    uint64_t quickest = UINT64_MAX;
    for (int tries = 0; tries < 5; tries++) {
        struct timespec now;
        uint64_t before = __builtin_ia32_rdtsc();
        bool read = clock_gettime(CLOCK_MONOTONIC_RAW, &now) == 0;
        uint64_t taken = __builtin_ia32_rdtsc() - before;
        if (read && taken < quickest) {
            quickest = taken;
            best = (struct tsc_mark){before + taken / 2, now.tv_sec * NS_PER_SECOND + now.tv_nsec};
        }
    }
#endif
    return best;
}

double tsc_hz_since(struct tsc_mark start) {
    struct tsc_mark end = tsc_mark();
    if (start.ticks && end.ticks && end.ns - start.ns < NS_PER_MS) {
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS - (end.ns - start.ns)}, NULL);
        end = tsc_mark();
    }
    if (!start.ticks || end.ticks <= start.ticks || end.ns <= start.ns)
        return 0;
    double megahertz = (double)(end.ticks - start.ticks) * 1e3 / (double)(end.ns - start.ns);
    return (double)(uint64_t)(megahertz + 0.5) * 1e6;
}
