#include "collect/source.h"

#include <stdlib.h>

struct column_list source_columns(const struct source *source, const void *state) {
    return source->describe ? source->describe(state) : source->columns;
}

void *source_state(size_t size, struct error *err) {
    void *state = calloc(1, size);
    if (!state)
        error_no_memory(err);
    return state;
}

void *source_opened(void *state, bool ready, void (*close)(void *)) {
    if (ready)
        return state;
    if (state)
        close(state);
    return NULL;
}
