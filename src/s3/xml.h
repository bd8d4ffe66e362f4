/* AWS's XML answers, flattened to the elements that hold text. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct xml_leaves {
    string_list names, texts; /* in pairs, in the document's order */
};

/* Fills a zeroed `leaves`. xml_free is due whether or not this succeeds. */
bool xml_parse(const char *xml, struct xml_leaves *leaves, const char *place, struct error *err);
const char *xml_find(const struct xml_leaves *leaves, const char *name); /* the first, or NULL */
void xml_free(struct xml_leaves *leaves);
