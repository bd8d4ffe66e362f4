/* One set of AWS credentials. */
#pragma once

#include "base/error.h"

struct aws_keys {
    char id[256], secret[256];
    char token[8192];   /* empty for long-term keys */
    int64_t expires_ns; /* on the wall clock; 0 where the source does not say */
    char region[64];    /* where the source says that we are; mostly empty */
};

struct aws_key_texts {
    const char *id, *secret;
    const char *token, *expiration; /* may be NULL */
};

/* `source` is an error's place. No error shows any of the texts. */
bool aws_keys_set(struct aws_keys *keys, struct aws_key_texts texts, const char *source,
                  struct error *err);
/* From the JSON of a metadata service or of a credential_process. */
bool aws_keys_from_json(struct aws_keys *keys, const char *json, const char *source,
                        struct error *err);
/* From an answer of STS. */
bool aws_keys_from_xml(struct aws_keys *keys, const char *xml, const char *source,
                       struct error *err);
