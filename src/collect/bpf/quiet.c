#include <bpf/libbpf.h>
#include <stdio.h>

#include "base/log.h"
#include "collect/bpf/loader.h"

/* Not through log_detail: a verifier's report has many lines. */
static int print_if_verbose(enum libbpf_print_level level, const char *format, va_list values) {
    if (level != LIBBPF_WARN || log_current_level() != LOG_VERBOSE)
        return 0;
    return vfprintf(stderr, format, values);
}

void loader_quiet(void) { libbpf_set_print(print_if_verbose); }
