/* The content of AWS's shared config and credentials files. A zeroed set is empty. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum profile_file { CONFIG_FILE, CREDENTIALS_FILE };
enum profile_section { SECTION_OTHER, SECTION_PROFILE, SECTION_SERVICES };

struct profile_entry {
    enum profile_section section;
    const char *name;        /* the section's */
    const char *parent;      /* for an indented key, the one above it; else "" */
    const char *key, *value; /* both "" in the entry that stands for a section's own line */
};

struct profiles {
    ARRAY_OF(struct profile_entry) entries; /* they point into `texts` */
    string_list texts;
};

/* What is added later wins. An error shows a line's number, and never its text. */
bool profiles_add(struct profiles *self, enum profile_file file, const char *path, const char *text,
                  struct error *err);
/* `key` is "region", or "s3.endpoint_url" for a nested one. NULL if it is absent or empty. */
const char *profiles_get(const struct profiles *self, enum profile_section section,
                         const char *name, const char *key);
bool profiles_has(const struct profiles *self, const char *profile);
void profiles_free(struct profiles *self);
