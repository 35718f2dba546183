#include "base/units.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { MOST_DECIMALS = 6 };

// From here on, three digits would round up to 1000.
static const double next_unit = 999.5;

const char *units_grouped(Arena *arena, const char *digits) {
    Text text = {.arena = arena};
    for (size_t left = strlen(digits); left > 0; left--)
        text_printf(&text, "%c%s", *digits++, left > 1 && left % 3 == 1 ? "," : "");
    return text_string(&text);
}

const char *units_plain(Arena *arena, double number) {
    int decimals = 0;
    while (number != 0 && fabs(number) * pow(10, decimals + 1) < next_unit &&
           decimals < MOST_DECIMALS)
        decimals++;
    return arena_printf(arena, "%.*f", decimals, number);
}

// Divides `amount` by 1000 until it is short, and returns how often, which is less than `count`.
static int reduce(double *amount, int count) {
    int steps = 0;
    for (; fabs(*amount) >= next_unit && steps + 1 < count; steps++)
        *amount /= 1000;
    return steps;
}

const char *units_scaled(Arena *arena, double amount, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E", "Z", "Y"};
    int prefix = reduce(&amount, COUNT_OF(prefixes));
    if (prefix == 0 && amount == floor(amount))
        return arena_printf(arena, "%.0f %s", amount, unit);
    return arena_printf(arena, "%s %s%s", units_plain(arena, amount), prefixes[prefix], unit);
}

const char *units_time(Arena *arena, double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double amount = seconds * 1e9;
    int unit = reduce(&amount, COUNT_OF(units));
    return arena_printf(arena, "%s %s", units_plain(arena, amount), units[unit]);
}

FlopUnit units_of_flops(double flops) {
    static const FlopUnit units[] = {{"", 1},    {"K", 1e3},  {"M", 1e6},
                                     {"G", 1e9}, {"T", 1e12}, {"P", 1e15}};
    int unit = 0;
    while (unit + 1 < COUNT_OF(units) && flops >= units[unit + 1].size)
        unit++;
    return units[unit];
}
