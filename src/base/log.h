/* Messages for people. Each is one line on standard error, with control characters made visible. */
#pragma once

#include "base/error.h"

enum log_level { LOG_QUIET, LOG_NORMAL, LOG_VERBOSE };

void log_set_program(const char *name);
void log_set_level(enum log_level level);
enum log_level log_current_level(void);

void log_error(const struct error *err);                     /* always shown */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2); /* always shown */
void log_error_as_warning(const struct error *err);
void log_note(const char *format, ...) PRINTF_LIKE(1, 2);   /* hidden by -q */
void log_detail(const char *format, ...) PRINTF_LIKE(1, 2); /* shown by -v */
