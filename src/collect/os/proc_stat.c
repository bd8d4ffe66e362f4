#include "collect/os/proc_stat.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "collect/kept_file.h"

static struct kept_file file = {.has_short_lines = true};
static struct buffer content;
static unsigned users;
static uint64_t read_in_sample;
static int64_t read_began_ns;

bool proc_stat_open(const struct context *context, struct error *err) {
    if (!users && !kept_file_open(&file, context->root_fd, err, "proc/stat"))
        return false;
    read_in_sample = 0;
    users++;
    return true;
}

const char *proc_stat_text(const struct context *context, struct error *err) {
    if (read_in_sample == context->samples)
        return buffer_text(&content);
    read_began_ns = clock_monotonic_ns();
    if (!kept_file_read_into(&file, &content, err))
        return NULL;
    read_in_sample = context->samples;
    return buffer_text(&content);
}

int64_t proc_stat_time_ns(void) { return read_began_ns; }

bool proc_stat_is_live(void) { return is_in_procfs(file.fd); }

bool proc_stat_switches(const struct context *context, uint64_t *total, struct error *err) {
    const char *text = proc_stat_text(context, err);
    return text && (number_after(text, "\nctxt ", total) ||
                    kept_file_malformed(&file, "count of context switches", err));
}

void proc_stat_close(void) {
    if (--users > 0)
        return;
    kept_file_close(&file);
    buffer_free(&content);
}
