/* A program's options, printed on standard output. `last` is the group that all programs have. */
#pragma once

#include "base/options.h"

void options_print_help(const struct command_line *command, const struct option_group *last);
/* One line an option: group, name, letter, value, "optional", default and help, between tabs. */
void options_print_table(const struct command_line *command, const struct option_group *last);
