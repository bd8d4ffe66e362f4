/* Reading numbers and words out of the kernel's text. These run in every tick, hence inline. */
#pragma once

#include <string.h>

#include "base/common.h"

static inline bool is_decimal_digit(char character) { return character >= '0' && character <= '9'; }

static inline const char *skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* The start of the next line, or the final NUL. */
static inline const char *next_line(const char *at) {
    at = strchrnul(at, '\n');
    return *at ? at + 1 : at;
}

/* Takes blanks and a decimal number. Without one on this line, `*at` stays where it was. */
static inline bool scan_unsigned(const char **at, uint64_t *value) {
    const char *digit = skip_blanks(*at);
    if (!is_decimal_digit(*digit))
        return false;
    uint64_t sum = 0;
    for (; is_decimal_digit(*digit); digit++)
        sum = sum * 10 + (uint64_t)(*digit - '0');
    *value = sum;
    *at = digit;
    return true;
}

/* Takes up to `most` numbers from this line, and returns how many there were. */
static inline size_t scan_numbers(const char **at, uint64_t *values, size_t most) {
    size_t count = 0;
    while (count < most && scan_unsigned(at, &values[count]))
        count++;
    return count;
}

/* Takes blanks and a word that ends at white space. False if there is none, or it does not fit. */
bool scan_word(const char **at, char *word, size_t size);
/* The number that follows the first `key` in `text`. */
bool number_after(const char *text, const char *key, uint64_t *value);

/* These take a whole string and nothing less, and refuse what overflows. */
bool unsigned_parse(const char *text, uint64_t *value); /* decimal, or hexadecimal after 0x */
bool size_parse(const char *text, uint64_t *bytes);     /* with K, M, G or T, each 1024 times */
