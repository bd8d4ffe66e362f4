#include "s3/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "s3/url.h"

static bool read_objects(struct listing *self, const char *place, struct error *err) {
    /* A store that does not know the encoding ignores it, and then does not name it. */
    bool encoded = xml_find(&self->leaves, "EncodingType") != NULL;
    size_t keys = 0, sizes = 0;
    for (size_t i = 0; i < self->leaves.texts.count; i++) {
        const char *name = self->leaves.names.items[i];
        char *text = self->leaves.texts.items[i];
        bool is_key = strcmp(name, "Key") == 0;
        if (!is_key && strcmp(name, "Size") != 0)
            continue;
        size_t index = is_key ? keys++ : sizes++;
        if (index == self->objects.count && !ARRAY_PUSH(&self->objects))
            return error_no_memory(err);
        if (is_key && encoded)
            url_decode(text);
        if (is_key)
            self->objects.items[index].key = text;
        else if (!unsigned_parse(text, &self->objects.items[index].size))
            return error_set(err, place, "the listing has a size that is not a number");
    }
    return keys == sizes || error_set(err, place, "the listing's keys and sizes do not pair up");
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
    return read_objects(self, place, err);
}

void listing_free(struct listing *self) {
    free(self->objects.items);
    xml_free(&self->leaves);
}
