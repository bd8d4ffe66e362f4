/* One line of `perf stat`, as it is or with -x or -j. */
#pragma once

#include "base/common.h"

#define DIGITS "0123456789"

enum { PERF_LONGEST_LINE = 4096, PERF_SEPARATOR_SIZE = 9 };

struct perf_layout {
    bool is_json;
    bool is_text;     /* the default layout, for people */
    bool has_heading; /* and totals follow a line "Performance counter stats" */
    bool has_index;   /* pandas has put row numbers before each line */
    char separator[PERF_SEPARATOR_SIZE];
    bool split_decimals; /* the separator is a comma, and so is the decimal mark */
    bool has_run_times;  /* which perf has printed since 4.1 */
};

enum perf_line_kind {
    PERF_FOREIGN,  /* another program's */
    PERF_NO_COUNT, /* empty, a comment, or a metric of perf's own */
    PERF_BROKEN,   /* it looks like a count, but cannot be read */
    PERF_HEADING,  /* of a run's totals */
    PERF_COUNT,
};

/* Signs that a file is not as perf wrote it, or that its sums fall short. */
enum perf_flaw {
    PERF_ROUNDED,  /* by a spreadsheet, to something like 1.2E+09 */
    PERF_GROUPED,  /* 1,234 in a unit that perf gives with two or six decimals */
    PERF_STARVED,  /* the event got no turn in one of several places */
    PERF_EMPTIED,  /* the line has an event, but lacks its count or its time */
    PERF_SHIFTED,  /* what follows the event is not in perf's order */
    PERF_UNSORTED, /* the time goes back within a run */
    PERF_TOO_LONG,
    PERF_FLAW_COUNT,
};

/* Its texts are never NULL, and point into `room`. */
struct perf_line {
    double time;       /* seconds from the start, or NAN */
    bool is_summary;   /* it repeats the run's total */
    const char *place; /* CPU3, S0-D0-C1, a thread such as java-123; or empty */
    bool is_thread;
    bool is_elapsed;      /* the run's length, which ends its totals */
    bool is_one_unit;     /* of an uncore event, whose other units have lines of their own */
    bool may_be_one_unit; /* nothing shows that it is the sum of all */
    double cpu_count;     /* in that place, or NAN */
    double value;         /* NAN if it was not counted */
    bool unsupported;
    bool flaws[PERF_FLAW_COUNT];
    const char *unit, *event, *cgroup;
    /* Or NAN. The default layout has no run time, so there it is in hundredths of a percent. */
    double running_ns, running_percent;
    char room[3 * PERF_LONGEST_LINE];
};

/* False if no layout makes a count of any line of `start`. */
bool perf_layout_detect(const char *start, struct perf_layout *layout);
/* `text` ends at an LF or a NUL. */
enum perf_line_kind perf_line_parse(const struct perf_layout *layout, const char *text,
                                    struct perf_line *line);

#define PERF_TOTALS_HEADING "Performance counter stats for"

/* For the three parsers. */
enum perf_line_kind perf_text_parse(struct perf_line *line);
enum perf_line_kind perf_csv_parse(const struct perf_layout *layout, struct perf_line *line);
enum perf_line_kind perf_json_parse(struct perf_line *line);
/* With a point or a comma as the decimal mark. NAN if `text` is anything else. */
double perf_number(const char *text);
/* The same for what perf writes whole, where 1,234 can only be a spreadsheet's grouping. */
double perf_whole_number(const char *text);
/* A number as any locale prints it, with marks between thousands and never three decimals.
 * NAN if `text` starts with none. */
double perf_local_number(const char *text, size_t *length);
bool perf_could_be_event(const char *text);
/* Takes a number, "<not counted>" or "<not supported>". */
bool perf_line_set_value(struct perf_line *line, const char *text);

/* The scope of a place such as S0-D0, or NULL if it is none of perf's. */
const char *perf_place_scope(const char *place);
