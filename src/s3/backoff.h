/* How long to wait before trying again. */
#pragma once

#include "base/common.h"

/* From 0.2 s after the first failure, doubling up to a minute. Up to half is taken off at random,
 * so that the hosts of a fleet do not all come back at once. */
int backoff_ms(unsigned failures);
