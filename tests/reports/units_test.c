// How numbers are shown to people, above all where rounding crosses into the next unit.
#include <string.h>

#include "base/units.h"
#include "tests/support/check.h"

int main(void) {
    Arena *arena = arena_create();
    const char *cases[][2] = {
        {units_grouped(arena, "0"), "0"},
        {units_grouped(arena, "460032"), "460,032"},
        {units_grouped(arena, "18446744073709551617"), "18,446,744,073,709,551,617"},
        {units_plain(arena, 0), "0"},
        {units_plain(arena, 0.012345), "0.0123"},
        {units_plain(arena, 9.996), "10.0"},
        {units_plain(arena, 12345.6), "12346"},
        {units_scaled(arena, 12, "B"), "12 B"},
        {units_scaled(arena, 999600, "B"), "1.00 MB"},
        {units_scaled(arena, 2e27, "B"), "2000 YB"},
        {units_time(arena, 680e-6), "680 us"},
        {units_time(arena, 999.7e-6), "1.00 ms"},
        {units_time(arena, 4000), "4000 s"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        CHECK_THAT(strcmp(cases[i][0], cases[i][1]) == 0, "%s, not %s", cases[i][0], cases[i][1]);
    arena_destroy(arena);
    return check_summary();
}
