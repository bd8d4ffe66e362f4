#include "s3/backoff.h"

#include "base/clock.h"

enum { FIRST_MS = 200, LONGEST_MS = 60000 };

int backoff_ms(unsigned failures) {
    int ceiling = FIRST_MS;
    while (failures-- > 1 && ceiling < LONGEST_MS)
        ceiling *= 2;
    if (ceiling > LONGEST_MS)
        ceiling = LONGEST_MS;
    /* The clock's lowest digits are random enough for this. */
    return ceiling - (int)(clock_monotonic_ns() / NS_PER_US % (ceiling / 2));
}
