/* The value of --traffic, and AWS's ip-ranges.json. */
#include "base/buffer.h"
#include "collect/traffic/classes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct buffer text = {0};
    struct traffic_classes classes = {0};
    struct error err;
    buffer_append(&text, bytes, length);
    traffic_classes_add(&classes, buffer_text(&text), &err);
    traffic_classes_add_aws(&classes, buffer_text(&text), "fuzz", &err);
    traffic_classes_free(&classes);
    buffer_free(&text);
    return 0;
}
