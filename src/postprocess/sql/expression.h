/* A scope's metrics, as postprocess has bound them to a recording's columns, turned into SQL. */
#pragma once

#include "postprocess/evaluate/plan.h"
#include "postprocess/sql/query.h"

/* Adds each of the plan's metrics to the query's newest layout. */
bool expressions_add(struct query *query, const struct plan *plan,
                     const struct recording *recording, struct error *err);
