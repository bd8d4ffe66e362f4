/* The services and programs that hand out temporary credentials. */
#pragma once

#include "s3/http.h"
#include "s3/settings.h"

enum { LARGEST_TOKEN_FILE = 64 << 10 };

/* What each of them needs, and where it puts its result. */
struct key_search {
    struct http *http;
    const struct aws_settings *settings;
    struct aws_keys *keys;
};

struct role {
    const char *arn;
    const char *session_name, *external_id, *duration_seconds; /* may be NULL */
};

/* Signs with search->keys, and replaces them. */
bool keys_from_assumed_role(const struct key_search *search, const struct role *role,
                            struct error *err);
bool keys_from_web_identity(const struct key_search *search, const struct role *role,
                            const char *token_path, struct error *err);
bool keys_from_container(const struct key_search *search, struct error *err);
/* IMDSv2 only. Also finds the instance's region, if none is configured. */
bool keys_from_instance(const struct key_search *search, struct error *err);
bool keys_from_process(const struct key_search *search, const char *command, struct error *err);
