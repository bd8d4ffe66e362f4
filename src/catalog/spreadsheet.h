/* Undoing what a spreadsheet or pandas does to a file that was never a table: it splits each line
 * at its commas, and saves the pieces quoted, padded to one width, and with any separator. */
#pragma once

#include "base/buffer.h"

/* Restores the lines in place, and keeps their numbers. Other text is left as it is. */
void undo_spreadsheet(struct buffer *text);
/* The same, for text whose pieces are known to stand between `separator`s. */
void undo_spreadsheet_split(struct buffer *text, char separator);
/* True if the first cell is what a spreadsheet puts in place of a value, such as #NAME?. */
bool starts_with_spreadsheet_error(const char *text);
