#include "catalog/perfspect.h"

#include <strings.h>

bool parse_perfspect(const char *text, void *target, struct error *err) {
    *(bool *)target = strcasecmp(text, "perfspect") == 0;
    return *(bool *)target ||
           error_set(err, NULL, "the only choice is perfspect, not \"%s\"", text);
}
