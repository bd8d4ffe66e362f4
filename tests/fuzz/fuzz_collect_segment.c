/* What a crash may leave of a segment. The cut must not depend on how the file is read. */
#include "collect/sink/segment_trim.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    const char *text = (const char *)bytes;
    struct segment_trim at_once = {0}, bytewise = {0};
    segment_trim_feed(&at_once, text, length);
    for (size_t i = 0; i < length; i++)
        segment_trim_feed(&bytewise, text + i, 1);
    if (at_once.whole_length != bytewise.whole_length || at_once.last_ns != bytewise.last_ns ||
        (at_once.whole_length && text[at_once.whole_length - 1] != '\n'))
        __builtin_trap();
    return 0;
}
