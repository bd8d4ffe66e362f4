#include "s3/keys.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "s3/xml.h"

/* Each goes into a header, where a line break would start another. */
static bool copy_word(char *out, size_t size, const char *text) {
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return false;
    return text_copy(out, size, text);
}

bool aws_keys_set(struct aws_keys *keys, struct aws_key_texts texts, const char *source,
                  struct error *err) {
    *keys = (struct aws_keys){.expires_ns = 0};
    if (!texts.id || !*texts.id)
        return error_set(err, source, "the access key id is missing");
    if (!texts.secret || !*texts.secret)
        return error_set(err, source, "the secret access key is missing");
    if (!copy_word(keys->id, sizeof keys->id, texts.id) ||
        !copy_word(keys->secret, sizeof keys->secret, texts.secret) ||
        !copy_word(keys->token, sizeof keys->token, texts.token ? texts.token : ""))
        return error_set(err, source, "a key or token is too long, or has a line break in it");
    if (texts.expiration && *texts.expiration &&
        !timestamp_parse(texts.expiration, &keys->expires_ns))
        return error_set(err, source, "the credentials' expiration is not an ISO 8601 time");
    return true;
}

bool aws_keys_from_json(struct aws_keys *keys, const char *json, const char *source,
                        struct error *err) {
    /* The parser's own message quotes the text near a fault, which may be a secret. */
    json_t *root = json_parse(json, source, err);
    if (!root)
        return err->number != ENOMEM && error_set(err, source, "the answer is not JSON");
    const char *code = json_text(root, "Code"), *token = json_text(root, "SessionToken");
    struct aws_key_texts texts = {.id = json_text(root, "AccessKeyId"),
                                  .secret = json_text(root, "SecretAccessKey"),
                                  .token = *token ? token : json_text(root, "Token"),
                                  .expiration = json_text(root, "Expiration")};
    bool done = *code && strcmp(code, "Success") != 0
                    ? error_set(err, source, "it gives no credentials: %s", code)
                    : aws_keys_set(keys, texts, source, err);
    json_decref(root);
    return done;
}

bool aws_keys_from_xml(struct aws_keys *keys, const char *xml, const char *source,
                       struct error *err) {
    struct xml_leaves leaves = {0};
    bool done = xml_parse(xml, &leaves, source, err) &&
                aws_keys_set(keys,
                             (struct aws_key_texts){.id = xml_find(&leaves, "AccessKeyId"),
                                                    .secret = xml_find(&leaves, "SecretAccessKey"),
                                                    .token = xml_find(&leaves, "SessionToken"),
                                                    .expiration = xml_find(&leaves, "Expiration")},
                             source, err);
    xml_free(&leaves);
    return done;
}
