/* The interval loop: sample on each tick, and hand the interval to the sinks. */
#pragma once

#include "collect/app.h"
#include "collect/sampler.h"

#define END_TIMEOUT "timeout"

/* Records until a signal, the timeout (0 for none), the app's end or a source stops it. */
bool loop_record(struct sampler *sampler, struct app *app, int64_t timeout_ns, struct error *err);
