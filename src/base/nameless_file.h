/* Scratch space that no exit can leave behind. */
#pragma once

#include "base/error.h"

/* An empty file in TMPDIR that has no name, open to read and write; or -1. */
int open_nameless_file(struct error *err);
