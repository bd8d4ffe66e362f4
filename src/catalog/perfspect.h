/* What both programs need to stand in for PerfSpect. */
#pragma once

#include "base/options.h"

/* Its metrics, in its order. One that uses the transaction rate is the form per transaction of the
 * one before it. From Ice Lake on, the top-down metrics depend on whether the PMU has slots. */
#define PERFSPECT_FILES "builtin:perfspect"
#define PERFSPECT_SLOTS_FILES "builtin:perfspect/slots"
#define PERFSPECT_NO_SLOTS_FILES "builtin:perfspect/no-slots"
#define PERFSPECT_GENERIC_FILES "builtin:perfspect/generic" /* for any other CPU */

/* What --pertxn sets, and PerfSpect calls TXN. */
#define TRANSACTIONS_CONSTANT "transactions_per_second"

option_parser parse_perfspect; /* bool: the value of --compat */
