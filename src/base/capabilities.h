/* A thread's capabilities, as a mask. A failure leaves its cause in errno. */
#pragma once

#include <linux/capability.h>

#include "base/common.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

bool capabilities_held(uint64_t *held);
/* Gives up all the others for good, also for the programs that the thread executes. */
bool capabilities_keep(uint64_t wanted);
