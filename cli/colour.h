// Errors and warnings on standard error. They are in colour only on a terminal, and never when
// NO_COLOR is set.
#pragma once

// Prints whole lines. The first one's "error:", "warning:" or "note:" gets the colour.
void colour_print(const char *message);
