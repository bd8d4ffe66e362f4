/* Settings as AWS's tools take them: from the environment, or else from the chosen profile. */
#pragma once

#include "s3/profiles.h"

struct aws_settings {
    struct profiles profiles;
    const char *profile;
};

/* Reads the shared files. aws_settings_free is due whether or not this succeeds. */
bool aws_settings_load(struct aws_settings *self, struct error *err);
void aws_settings_free(struct aws_settings *self);

/* All of these give NULL for what is unset or empty. */
const char *aws_variable(const char *variable);
const char *aws_profile_value(const struct aws_settings *self, const char *profile,
                              const char *key);
const char *aws_setting(const struct aws_settings *self, const char *variable, const char *key);
const char *aws_configured_region(const struct aws_settings *self);

bool aws_setting_is_true(const struct aws_settings *self, const char *variable, const char *key);
/* A region becomes part of a host's name, so it is checked wherever it came from. */
bool aws_region_is_valid(const char *region);
