#include "s3/refusal.h"

#include <errno.h>
#include <string.h>

#include "s3/xml.h"

static const struct {
    const char *code, *fix;
    bool may_pass;
} known_codes[] = {
    {.code = "AccessDenied",
     .fix = "Uploading needs s3:PutObject, reading needs s3:ListBucket and s3:GetObject, and a "
            "role must trust whoever assumes it"},
    {.code = "NoSuchBucket", .fix = "Create the bucket, or correct its name"},
    {.code = "InvalidAccessKeyId", .fix = "Check the access key id; -v shows where it came from"},
    {.code = "SignatureDoesNotMatch",
     .fix = "Check the secret access key; -v shows where it came from"},
    {.code = "RequestTimeTooSkewed", .fix = "Set this machine's clock"},
    {.code = "PermanentRedirect", .fix = "Set AWS_REGION to the bucket's region"},
    {.code = "RequestTimeout", .may_pass = true},
    {.code = "Throttling", .may_pass = true},
    {.code = "IDPCommunicationError", .may_pass = true},
};

static bool quotes(const char *text, const char *secret) {
    return secret && *secret && strstr(text, secret);
}

/* A service may quote what it did not like. */
static const char *safe_to_show(const char *text, const struct http_request *request) {
    const struct aws_keys *keys = request->keys;
    if (!text || quotes(text, request->secret) ||
        (keys && (quotes(text, keys->secret) || quotes(text, keys->token))))
        return "";
    return text;
}

bool refusal_explain(const struct http_request *request, const struct http_answer *answer,
                     struct error *err) {
    struct xml_leaves leaves = {0};
    if (!xml_parse(buffer_text(&answer->body), &leaves, NULL, err))
        xml_free(&leaves); /* a proxy's page, or a metadata service: the status must do */
    const char *code = safe_to_show(xml_find(&leaves, "Code"), request);
    const char *message = safe_to_show(xml_find(&leaves, "Message"), request);
    size_t length = strlen(message);
    length -= length && message[length - 1] == '.';
    error_set(err, request->place, "HTTP %ld%s%s%s%.*s", answer->status, *code ? " " : "", code,
              length ? ": " : "", (int)length, message);

    bool may_pass = answer->status >= 500 || answer->status == 408 || answer->status == 429;
    for (size_t i = 0; i < COUNT_OF(known_codes); i++) {
        if (strcmp(code, known_codes[i].code) != 0)
            continue;
        may_pass |= known_codes[i].may_pass;
        if (known_codes[i].fix)
            error_fix(err, "%s", known_codes[i].fix);
    }
    err->number = may_pass ? EAGAIN : 0;
    xml_free(&leaves);
    return false;
}
