/* AWS's shared files, and the endpoints that follow from them. Nothing is contacted. */
#include "s3/endpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct buffer text = {0}, url = {0};
    struct aws_settings settings = {.profile = "default"};
    struct error err;
    buffer_append(&text, bytes, length);
    profiles_add(&settings.profiles, CREDENTIALS_FILE, "fuzz", buffer_text(&text), &err);
    profiles_add(&settings.profiles, CONFIG_FILE, "fuzz", buffer_text(&text), &err);
    const char *region = aws_configured_region(&settings);
    endpoint_of_bucket(&settings, region ? region : DEFAULT_REGION, "bucket", &url, &err);
    endpoint_of_sts(&settings, region ? region : DEFAULT_REGION, &url, &err);
    endpoint_of_instance_metadata(&settings, &url, &err);
    aws_settings_free(&settings);
    buffer_free(&text);
    buffer_free(&url);
    return 0;
}
