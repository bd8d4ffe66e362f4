#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

enum { LONGEST_MESSAGE = 2048 };

static const char *program = "countertop";
static enum log_level current_level = LOG_NORMAL;

void log_set_program(const char *name) { program = name; }
void log_set_level(enum log_level level) { current_level = level; }
enum log_level log_current_level(void) { return current_level; }

static void show(const char *kind, const char *message) {
    int saved = errno;
    char visible[LONGEST_MESSAGE];
    fprintf(stderr, "%s: %s%s\n", program, kind, text_visible(message, visible, sizeof visible));
    errno = saved;
}

static void show_formatted(enum log_level needed, const char *kind, const char *format,
                           va_list arguments) {
    if (current_level < needed)
        return;
    char message[LONGEST_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    show(kind, message);
}

void log_error(const struct error *err) {
    char text[ERROR_TEXT_SIZE];
    show("", error_text(err, text));
}

void log_error_as_warning(const struct error *err) {
    char text[ERROR_TEXT_SIZE];
    show("warning: ", error_text(err, text));
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    show_formatted(LOG_QUIET, "warning: ", format, arguments);
    va_end(arguments);
}

void log_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    show_formatted(LOG_NORMAL, "", format, arguments);
    va_end(arguments);
}

void log_detail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    show_formatted(LOG_VERBOSE, "", format, arguments);
    va_end(arguments);
}
