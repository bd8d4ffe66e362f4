/* Checking what an error would show. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "shared/unit.h"

static inline void assert_error_starts_with(const struct error *err, const char *start) {
    char text[ERROR_TEXT_SIZE];
    error_text(err, text);
    text[strlen(start)] = '\0';
    assert_string_equal(text, start);
}
