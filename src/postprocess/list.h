/* --list: the metrics, with their formulas. */
#pragma once

#include "postprocess/job.h"

extern const struct mode list_mode;
