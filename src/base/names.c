#include "base/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The slot that holds the name's number plus one, or else the free slot where that belongs. */
static size_t *slot_for(const struct names *self, const char *name) {
    uint64_t hash = HASH_START;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (unsigned char)(*at | 0x20)) * UINT64_C(0x100000001b3); /* case folded */
    int (*compare)(const char *, const char *) = self->ignore_case ? strcasecmp : strcmp;
    for (size_t at = (size_t)(hash ^ hash >> 32);; at++) {
        size_t *slot = &self->slots[at & (self->slot_count - 1)];
        if (!*slot || compare(self->list.items[*slot - 1], name) == 0)
            return slot;
    }
}

static bool grow(struct names *self) {
    size_t count = self->slot_count ? self->slot_count * 2 : 16;
    size_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    for (size_t i = 0; i < self->list.count; i++)
        *slot_for(self, self->list.items[i]) = i + 1;
    return true;
}

size_t names_find(const struct names *self, const char *name) {
    size_t held = self->slots ? *slot_for(self, name) : 0;
    return held ? held - 1 : NOT_FOUND;
}

size_t names_add(struct names *self, const char *name) {
    if (self->list.count * 2 >= self->slot_count && !grow(self))
        return NOT_FOUND;
    size_t *slot = slot_for(self, name);
    if (!*slot) {
        if (!string_list_add(&self->list, name))
            return NOT_FOUND;
        *slot = self->list.count;
    }
    return *slot - 1;
}

void names_free(struct names *self) {
    string_list_free(&self->list);
    free(self->slots);
    *self = (struct names){.ignore_case = self->ignore_case};
}
