#include "collect/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"

/* CAP_PERFMON came with Linux 5.8, and Debian's and Ubuntu's levels above 2 do not accept it. */
static bool perfmon_is_enough(void) {
    uint64_t held;
    int64_t paranoid;
    return capabilities_held(&held) && (held & NEEDS_TO_OPEN_COUNTERS) &&
           read_integer(AT_FDCWD, &paranoid, "/proc/sys/kernel/perf_event_paranoid") &&
           paranoid <= 2;
}

void privileges_keep(uint64_t needs) {
    if ((needs & NEEDS_TO_OPEN_COUNTERS) && !perfmon_is_enough())
        needs |= CAPABILITY(SYS_ADMIN);
    if (!capabilities_keep(needs))
        log_warning("cannot give up privileges: %s", strerror(errno));
}
