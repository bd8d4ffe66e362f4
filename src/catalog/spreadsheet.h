/* Undoing what a spreadsheet or pandas does to a file that was never a table: it splits each line
 * at its commas, and saves the pieces quoted, padded to one width, and with any separator. */
#pragma once

#include "base/buffer.h"

/* Restores the lines in place, and keeps their numbers. Other text is left as it is. */
void undo_spreadsheet(struct buffer *text);
