#include "frontend/language/hints.h"

#include <string.h>

static const struct {
    const char *written[6];
    const char *advice;
} hints[] = {
    {{"\u201c", "\u201d", "\u201e", "\u2018", "\u2019"},
     "that is a curly quote; strings take straight double quotes: \"text\""},
    {{"'"}, "strings take double quotes: \"text\""},
    {{"\u2212", "\u2013", "\u2014"}, "that is a typographic dash; write `-`"},
    {{"\u00d7"}, "write `*` to multiply"},
    {{"^"}, "write `**` for a power"},
    {{"&", "|", "!", "~"}, "the logical operators are `and`, `or` and `not`"},
    {{";"}, "a line ends a statement"},
    {{"\\"}, "a statement continues on the next line inside ( ) or [ ]"},
    {{"//"}, "a comment starts with `#`"},
    {{"def", "class", "lambda", "fn", "function"}, "define a block: block f(x) { return x }"},
    {{"import", "from", "include"}, "layers need no import; for a file, write: use \"a.model\""},
    {{"let", "var"}, "write `x = 1` for a variable, or `const x = 1` for a setting"},
    {{"elif"}, "write `else if`"},
    {{"while", "range"}, "a loop is written: for i in 0..n { }"},
    {{"is"}, "compare with `==` or `!=`"},
    {{"assert", "raise"}, "write: require(condition, \"message\")"},
    {{"True"}, "write `true`"},
    {{"False"}, "write `false`"},
    {{"None", "null"}, "write `none`"},
    {{"nn", "torch", "F", "np", "math", "self"},
     "there are no modules; a layer is a plain call on its input: linear(x, 256)"},
    {{"cat"}, "write `concat`"},
    {{"view", "unsqueeze", "squeeze"}, "use `reshape`"},
    {{"matmul", "bmm"}, "write `a @ b`"},
    {{"mse_loss"}, "write `mse`"},
};

bool hints_note(Diag *diag, const char *written) {
    for (int i = 0; i < COUNT_OF(hints); i++) {
        for (int j = 0; j < COUNT_OF(hints[i].written) && hints[i].written[j]; j++) {
            if (strcmp(written, hints[i].written[j]) == 0) {
                diag_note(diag, "%s", hints[i].advice);
                return true;
            }
        }
    }
    return false;
}

bool hints_suggest(Diag *diag, const char *written, Strings candidates) {
    if (hints_note(diag, written))
        return true;
    const char *nearest = diag_nearest(written, candidates.items, candidates.count);
    if (nearest)
        diag_note(diag, "did you mean `%s`?", nearest);
    return nearest != NULL;
}

void hints_add_keys(Arena *arena, Strings *words, const Map *map) {
    for (size_t i = 0; i < map->room; i++)
        if (map->entries[i].key && map->entries[i].key[0] != '_')
            LIST_PUSH(arena, words, map->entries[i].key);
}
