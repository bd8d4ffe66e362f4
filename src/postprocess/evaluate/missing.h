/* Telling a user why a metric of theirs has no values. */
#pragma once

#include "postprocess/evaluate/scopes.h"

/* Warns about the metrics that are not built in, or about all wanted ones if `all`. */
bool warn_of_missing_inputs(const struct scopes *scopes, bool all, struct error *err);
