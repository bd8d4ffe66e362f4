/* Our own recordings; docs/recording.md describes them. */
#pragma once

#include "postprocess/input/input.h"

extern const struct input_format native_input;
