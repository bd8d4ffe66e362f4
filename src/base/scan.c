#include "base/scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool scan_word(const char **at, char *word, size_t size) {
    const char *start = skip_blanks(*at), *end = start;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    size_t length = (size_t)(end - start);
    *at = end;
    if (length == 0 || length >= size)
        return false;
    memcpy(word, start, length);
    word[length] = '\0';
    return true;
}

bool number_after(const char *text, const char *key, uint64_t *value) {
    const char *at = strstr(text, key);
    if (!at)
        return false;
    at += strlen(key);
    return scan_unsigned(&at, value);
}

bool unsigned_parse(const char *text, uint64_t *value) {
    if (!is_decimal_digit(*text))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, text[0] == '0' && (text[1] | 0x20) == 'x' ? 16 : 10);
    return errno == 0 && *end == '\0';
}

bool size_parse(const char *text, uint64_t *bytes) {
    static const char prefixes[] = "KMGT";
    size_t length = strspn(text, "0123456789.");
    char *end;
    double amount = strtod(text, &end);
    if (length == 0 || end != text + length)
        return false;
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) {
        amount *= (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    if (end[*end == 'B'] != '\0' || amount >= 0x1p63)
        return false;
    *bytes = (uint64_t)amount;
    return true;
}
