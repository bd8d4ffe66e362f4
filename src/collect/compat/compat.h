/* Standing in for PerfSpect's perf-collect, whose flags are a subset of ours. */
#pragma once

#include "base/options.h"

extern const struct option_group compat_options;

/* Under --compat perfspect, or that program's name, puts its defaults before the arguments. The new
 * list lasts until the program ends. */
bool compat_translate(int *argc, char ***argv, struct error *err);
