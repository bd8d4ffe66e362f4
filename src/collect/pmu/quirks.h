/* What the vendors' cores make of certain codes, which the kernel does not tell when they open. */
#pragma once

#include "collect/context.h"
#include "collect/pmu/code.h"

/* Fills in a core event's role and fixed counter. False if it would open and count nothing. */
bool quirks_apply(const struct context *context, const struct unit *unit, struct code *code,
                  struct error *why);
