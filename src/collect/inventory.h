/* Telling the user what is measured and what is not. */
#pragma once

#include "collect/sampler.h"

void inventory_print_list(const struct sampler *sampler);  /* --list */
void inventory_print_check(const struct sampler *sampler); /* --check */
/* One line on what was skipped, before a recording. */
void inventory_log_skipped(const struct context *context);
