#include "base/options_help.h"

#include <stdio.h>
#include <string.h>

#include "base/scan.h"

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

static void print_wrapped(const char *text, int column) {
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (column + 1 + length > (first ? HELP_COLUMN + length - 1 : HELP_WIDTH)) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(const struct option_spec *spec) {
    int column = spec->letter ? printf("  -%c, --%s", spec->letter, spec->name)
                              : printf("      --%s", spec->name);
    if (spec->value)
        column += printf(spec->value_optional ? " [%s]" : " %s", spec->value);
    char help[1024];
    if (spec->fallback)
        snprintf(help, sizeof help, "%s (default: %s)", spec->help, spec->fallback);
    print_wrapped(spec->fallback ? help : spec->help, column);
}

void options_print_help(const struct command_line *command, const struct option_group *last) {
    printf("Usage: %s %s\n%s\n", command->program, command->usage, command->summary);
    const char *title = "";
    for (size_t i = 0; i <= command->group_count; i++) {
        const struct option_group *group = i < command->group_count ? command->groups[i] : last;
        if (strcmp(group->title, title) != 0)
            printf("\n%s:\n", title = group->title);
        for (size_t j = 0; j < group->count; j++)
            print_option(&group->items[j]);
    }
    if (command->examples)
        puts("\nExamples:");
    for (const char *line = command->examples; line && *line; line = next_line(line)) {
        line = skip_blanks(line);
        printf("  %.*s", (int)(next_line(line) - line), line);
    }
}

void options_print_table(const struct command_line *command, const struct option_group *last) {
    for (size_t i = 0; i <= command->group_count; i++) {
        const struct option_group *group = i < command->group_count ? command->groups[i] : last;
        for (const struct option_spec *spec = group->items; spec < group->items + group->count;
             spec++)
            printf("%s\t%s\t%.1s\t%s\t%s\t%s\t%s\n", group->title, spec->name, &spec->letter,
                   spec->value ? spec->value : "", spec->value_optional ? "optional" : "",
                   spec->fallback ? spec->fallback : "", spec->help);
    }
}
