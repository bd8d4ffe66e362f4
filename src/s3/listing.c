#include "s3/listing.h"

#include <stdlib.h>
#include <string.h>

#include "s3/url.h"

static bool read_keys(struct listing *self, struct error *err) {
    /* A store that does not know the encoding ignores it, and then does not name it. */
    bool encoded = xml_find(&self->leaves, "EncodingType") != NULL;
    for (size_t i = 0; i < self->leaves.texts.count; i++) {
        if (strcmp(self->leaves.names.items[i], "Key") != 0)
            continue;
        const char **key = ARRAY_PUSH(&self->keys);
        if (!key)
            return error_no_memory(err);
        if (encoded)
            url_decode(self->leaves.texts.items[i]);
        *key = self->leaves.texts.items[i];
    }
    return true;
}

bool listing_parse(struct listing *self, const char *xml, const char *place, struct error *err) {
    *self = (struct listing){0};
    if (!xml_parse(xml, &self->leaves, place, err))
        return false;
    const char *truncated = xml_find(&self->leaves, "IsTruncated");
    if (!truncated)
        return error_set(err, place, "the answer is not a listing");
    if (strcmp(truncated, "true") == 0) {
        self->next_token = xml_find(&self->leaves, "NextContinuationToken");
        if (!self->next_token || !*self->next_token)
            return error_set(err, place, "the listing is cut, and does not say where it goes on");
    }
    return read_keys(self, err);
}

void listing_free(struct listing *self) {
    free(self->keys.items);
    xml_free(&self->leaves);
}
