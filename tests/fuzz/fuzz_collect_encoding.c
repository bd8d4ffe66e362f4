/* Event encodings, and the two kinds of file in which sysfs describes a PMU. */
#include <stdlib.h>
#include <string.h>

#include "collect/pmu/family.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    struct encoding encoding;
    struct field field;
    struct error err;
    if (!text)
        return 0;
    /* These names become parts of paths. */
    if (encoding_parse(text, &encoding, &err) &&
        (strchr(encoding.pmu, '/') || *encoding.pmu == '.'))
        abort();
    if (terms_parse(text, &encoding.terms, &err) && encoding.terms.count > MOST_TERMS)
        abort();
    if (field_parse(text, &field) && (!field.mask || field.word > 2))
        abort();
    free(text);
    return 0;
}
