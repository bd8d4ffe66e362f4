#include "postprocess/document/chart.h"
#include "postprocess/document/table.h"
#include "postprocess/report/describe.h"

/* An insertion sort, which keeps the order within a section. */
#define SORT_BY_SECTION(list)                                                                      \
    for (size_t i = 1; i < (list).count; i++)                                                      \
        for (size_t j = i;                                                                         \
             j && compare_sections((list).items[j - 1]->section, (list).items[j]->section) > 0;    \
             j--) {                                                                                \
            void *moved = (list).items[j];                                                         \
            (list).items[j] = (list).items[j - 1];                                                 \
            (list).items[j - 1] = moved;                                                           \
        }

void arrange_document(struct document *document) {
    if (document->failed)
        return;
    charts_drop_empty(document);
    SORT_BY_SECTION(document->tables)
    SORT_BY_SECTION(document->charts)
}
