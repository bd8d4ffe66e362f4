/* postprocess --compare BASE NEW [MORE...] */
#pragma once

#include "postprocess/job.h"

extern const struct mode compare_mode;
