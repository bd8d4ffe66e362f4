#include "collect/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* CAP_PERFMON came with Linux 5.8, and Debian's and Ubuntu's levels above 2 do not accept it. */
static bool perfmon_is_enough(uint64_t held) {
    int64_t paranoid;
    return (held & NEEDS_TO_OPEN_COUNTERS) &&
           read_integer(AT_FDCWD, &paranoid, "/proc/sys/kernel/perf_event_paranoid") &&
           paranoid <= 2;
}

void privileges_keep(uint64_t needs) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    /* Without this, root would get everything back by executing any program. */
    bool dropped = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    if (syscall(SYS_capget, &header, sets) == 0) {
        uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
        if ((needs & NEEDS_TO_OPEN_COUNTERS) && !perfmon_is_enough(held))
            needs |= CAPABILITY(SYS_ADMIN);
        for (size_t i = 0; i < COUNT_OF(sets); i++) {
            uint32_t kept = (uint32_t)((held & needs) >> 32 * i);
            sets[i] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
        }
        if (syscall(SYS_capset, &header, sets) == 0 && dropped)
            return;
    }
    log_warning("cannot give up privileges: %s", strerror(errno));
}
