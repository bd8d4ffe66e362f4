/* Loads for an Arm guest.
 *   spin TURNS           runs exactly two instructions a turn
 *   pin COUNT COMMAND    holds that many of CPU 0's general counters, as a watchdog does
 *   perfmon COMMAND      runs it with CAP_PERFMON and no other capability */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int spin(unsigned long turns) {
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
    return turns != 0;
}

static int pin(unsigned long count, char **command) {
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_RAW, .config = 0x08, .pinned = 1};
    while (count--)
        if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0)
            return 1;
    return execvp(command[0], command);
}

static int keep_only_perfmon(char **command) {
    enum { PERFMON = 38 };
    for (int capability = 0; capability < 64; capability++)
        if (capability != PERFMON)
            prctl(PR_CAPBSET_DROP, capability);
    return execvp(command[0], command);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    if (strcmp(argv[1], "perfmon") == 0)
        return keep_only_perfmon(argv + 2);
    unsigned long number = strtoul(argv[2], NULL, 10);
    return strcmp(argv[1], "pin") == 0 ? pin(number, argv + 3) : spin(number);
}
