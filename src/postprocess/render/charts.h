/* The chart folder: each chart as a picture, beside the gnuplot script and the data that draw it.
 * gnuplot draws them on a few CPUs, while the caller goes on with other work. */
#pragma once

#include "postprocess/document/document.h"
#include "postprocess/render/chart_script.h"
#include "postprocess/render/gnuplot.h"

enum { MOST_GNUPLOTS = 4 };

/* A zeroed one is idle. */
struct chart_folder {
    const char *path;
    string_list scripts;
    struct gnuplot gnuplots[MOST_GNUPLOTS];
    bool some_left_out; /* one gnuplot started, and another did not */
};

/* `path` is an empty folder, and must last until the finish. Where gnuplot is missing, one line
 * says so and the scripts and data are still written. */
bool chart_folder_start(struct chart_folder *self, const char *path,
                        const struct document *document, enum chart_format format,
                        struct error *err);
/* Call it after a failed start too. A chart that cannot be drawn costs a warning, and no other. */
void chart_folder_finish(struct chart_folder *self);
