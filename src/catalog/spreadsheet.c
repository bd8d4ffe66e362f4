#include "catalog/spreadsheet.h"

#include "base/scan.h"
#include "base/text.h"

enum { MOST_CELLS_JUDGED = 64 }; /* on a line, which keeps the time linear */

/* The separator or line end that follows the cell at `at`. */
static const char *cell_end(const char *at, char separator) {
    for (bool quoted = false, started_quoted = *at == '"'; *at && *at != '\n'; at++) {
        if (*at == separator && !quoted)
            break;
        quoted ^= started_quoted && *at == '"';
    }
    return at;
}

struct table_signs {
    size_t cells;    /* in the whole file, beyond each line's first */
    bool same_width; /* all lines but the empty ones have as many cells, and more than one */
    bool padded;     /* a line ends in the separator */
    bool misplaced;  /* the separator stands where our formats never have it */
    bool for_commas; /* it does so between two values */
    /* Inside a cell, other than as a decimal mark. */
    bool has_commas, comments_have_commas;
};

static bool is_decimal_with_comma(const char *at, const char *end) {
    at += strspn(at, "\" -");
    size_t whole = strspn(at, "0123456789");
    return whole && at[whole] == ',' &&
           at + whole + 1 + strspn(at + whole + 1, "0123456789\"") >= end;
}

static bool opens_with(const char *at, const char *word) {
    return strncasecmp(at, word, strlen(word)) == 0;
}

static bool follows_min_or_max(const char *line, const char *at) {
    for (; line < at; line++)
        if (*line == '(' && (opens_with(line - 3, "min") || opens_with(line - 3, "max")))
            return true;
    return false;
}

/* Whether the separator at `at` ends a line that holds no prose, or stands in for a comma in a
 * list, a call or an encoding. */
static bool is_misplaced(const char *line, const char *at) {
    bool is_event = opens_with(line, "event ");
    if (strchr("\n", at[1]))
        return *at != '\t' && (is_event || *line == '[' || *line == *at);
    if (*at == ',')
        return false;
    if (opens_with(line, "formula"))
        return follows_min_or_max(line, at);
    const char *slash = is_event ? memchr(line, '/', (size_t)(at - line)) : NULL;
    return slash ? !memchr(slash + 1, '/', (size_t)(at - slash))
                 : *at == ';' && opens_with(line, "match ");
}

static struct table_signs look_for_table(const char *at, char separator) {
    struct table_signs signs = {.same_width = true};
    size_t width = 0;
    for (; *at; at = next_line(at)) {
        if (*at == '\n')
            continue;
        size_t cells = 0;
        for (const char *line = at;; at++, cells++) {
            const char *start = at;
            at = cell_end(start, separator);
            *(line[*line == '"'] == '#' ? &signs.comments_have_commas : &signs.has_commas) |=
                memchr(start, ',', (size_t)(at - start)) && !is_decimal_with_comma(start, at);
            if (*at != separator) {
                signs.padded |= cells && at == start;
                break;
            }
            bool misplaced = cells < MOST_CELLS_JUDGED && is_misplaced(line, at);
            signs.misplaced |= misplaced;
            signs.for_commas |= misplaced && at[1] != separator && !strchr("\n", at[1]);
        }
        signs.same_width &= cells && (!width || cells == width);
        signs.cells += width = cells;
    }
    return signs;
}

static char *copy_cell(char *out, const char *at, const char *end) {
    bool quoted = end - at >= 2 && *at == '"' && end[-1] == '"';
    bool decimal = is_decimal_with_comma(at, end);
    for (at += quoted, end -= quoted; at < end; at++) {
        at += quoted && at + 1 < end && at[0] == '"' && at[1] == '"';
        *out++ = (char)(decimal && *at == ',' ? '.' : *at);
    }
    return out;
}

static void join_cells(struct buffer *text, char separator, char joint) {
    char *out = text->data;
    for (const char *at = text->data; *at;) {
        char *line = out, *content_end = out;
        for (;; at++) {
            const char *end = cell_end(at, separator);
            char *cell = out;
            out = copy_cell(out, at, end);
            content_end = out > cell ? out : content_end;
            at = end;
            if (*at != separator)
                break;
            *out++ = (char)(content_end == line ? ' ' : joint); /* an empty first cell was a tab */
        }
        out = content_end;
        if (*at)
            *out++ = *at++;
    }
    buffer_commit(text, out);
}

/* Text pasted from a web page has no-break spaces, and Excel may want a first line "sep=;". */
static void tidy(struct buffer *text) {
    static const char no_break_space[] = "\xc2\xa0";
    const char *at = text->data;
    if (opens_with(at + (*at == '"'), "sep="))
        at = strchrnul(at, '\n');
    char *out = text->data;
    while (*at) {
        bool is_space = at[0] == no_break_space[0] && at[1] == no_break_space[1];
        *out++ = (char)(is_space ? ' ' : *at);
        at += 1 + is_space;
    }
    buffer_commit(text, out);
}

void undo_spreadsheet(struct buffer *text) {
    if (!text->length)
        return;
    tidy(text);
    const char *start = buffer_text(text);
    /* No line of ours starts with a quote. */
    bool quoted = *start == '"' || strstr(start, "\n\"");
    char separator = '\0';
    struct table_signs best = {0};
    for (const char *candidate = ",;\t"; *candidate; candidate++) {
        struct table_signs signs = look_for_table(start, *candidate);
        bool plausible = quoted || (signs.same_width && signs.padded) ||
                         (signs.misplaced && (*candidate != '\t' || !signs.has_commas));
        if (plausible &&
            (!separator ||
             (signs.same_width == best.same_width ? signs.cells > best.cells : signs.same_width))) {
            separator = *candidate;
            best = signs;
        }
    }
    /* Commas that are still inside cells show that the lines were split at something else. */
    bool split_at_commas = !best.has_commas && (best.for_commas || !best.comments_have_commas);
    if (separator)
        join_cells(text, separator, (char)(split_at_commas ? ',' : separator));
}

void undo_spreadsheet_split(struct buffer *text, char separator) {
    if (!text->length)
        return;
    tidy(text);
    join_cells(text, separator, ',');
}

bool starts_with_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#NAME?", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#N/A"};
    for (size_t i = 0; *text == '#' && i < COUNT_OF(errors); i++)
        if (text_starts_with(text, errors[i]) && strchr(",;\t\"\n", text[strlen(errors[i])]))
            return true;
    return false;
}
