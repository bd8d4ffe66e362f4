/* The ledger as a source: `command`, `service` and `process` rows, kills and crashes. */
#include "collect/bpf/loader.h"
#include "collect/process/ledger.h"
#include "collect/source.h"

static void *top_open(struct context *context, struct error *err) {
    context->ledger = ledger_open(context, err);
    context->read_task_times = ledger_task_times;
    return context->ledger ? context : NULL;
}

static bool top_sample(void *state, struct rows *rows, struct error *err) {
    const struct context *context = state;
    return ledger_sample(context->ledger, rows, err);
}

static void top_close(void *state) {
    struct context *context = state;
    ledger_close(context->ledger);
    context->ledger = NULL;
}

/* --waits puts its columns on these rows. */
static bool top_requested(const struct context *context) {
    extern const struct source waits_source;
    return waits_source.requested(context);
}

const struct source top_source = {
    .name = "top",
    .summary = "what every command, service and leading process used; kills and crashes",
    .needs = NEEDS_TO_READ_ALL | NEEDS_TO_USE_MAPS,
    .requested = top_requested,
    .open = top_open,
    .columns = FIXED_COLUMNS(process_columns),
    .sample = top_sample,
    .close = top_close};
