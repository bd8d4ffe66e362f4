/* PREFIX.json: a run's metadata, averages and findings, for programs. */
#pragma once

#include "postprocess/report/subject.h"

bool json_write(const struct subject *subject, struct error *err);
