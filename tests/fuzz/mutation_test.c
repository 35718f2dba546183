// Seeded mutations of the fuzzer's seeds. Each must give a result or an error that names its file.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/dice.h"
#include "tests/support/isolate.h"
#include "tests/support/parsers.h"

enum { MUTANTS = 20, LONGEST_PIECE = 24, HEAD_BYTES = 4096 };

typedef struct {
    const FileParser *parser;
    const char *path;
} Seed;

static Text read_file(Arena *arena, const char *path) {
    Text bytes = {.arena = arena};
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    for (char chunk[BUFSIZ]; !feof(file) && !ferror(file);)
        text_append(&bytes, chunk, fread(chunk, 1, sizeof chunk, file));
    fclose(file);
    return bytes;
}

static Text replaced(Text text, size_t at, size_t length, const char *piece, size_t piece_length) {
    size_t end = at + length < text.length ? at + length : text.length;
    Text result = {.arena = text.arena};
    text_append(&result, text.data, at);
    text_append(&result, piece, piece_length);
    text_append(&result, text.data + end, text.length - end);
    return result;
}

static Text with_other_number(Dice *dice, Text text, size_t at) {
    static const char *const numbers[] = {
        "0", "1", "2", "3", "-1", "0.5", "1e308", "4294967296", "9223372036854775807"};
    const char *number = DICE_PICK(dice, numbers);
    while (at < text.length && !isdigit((unsigned char)text.data[at]))
        at++;
    return replaced(text, at, strspn(text_string(&text) + at, "0123456789"), number,
                    strlen(number));
}

// Beyond its head, a safetensors file has nothing to parse.
static Text mutated(Dice *dice, Text text) {
    int64_t reach = text.length < HEAD_BYTES ? (int64_t)text.length : HEAD_BYTES;
    size_t at = (size_t)dice_below(dice, reach), from = (size_t)dice_below(dice, reach);
    size_t length = 1 + (size_t)dice_below(dice, LONGEST_PIECE);
    const char *piece = text_string(&text) + from;
    char byte = (char)dice_below(dice, 256);
    switch (dice_below(dice, 6)) {
    case 0: return replaced(text, at, 1, &byte, 1);
    case 1: return replaced(text, at, length, "", 0);
    case 2: return replaced(text, at, text.length, "", 0);
    case 3: return replaced(text, at, 0, piece, strnlen(piece, length));
    default: return with_other_number(dice, text, at);
    }
}

// Succeeds if some mutant is refused, which shows that the mutations reach the parser.
static int feed_mutants(const void *context) {
    const Seed *seed = context;
    Arena *arena = arena_create();
    Text original = read_file(arena, seed->path);
    int refused = 0;
    for (int i = 0; i < MUTANTS; i++) {
        Text mutant = mutated(&(Dice){original.length * MUTANTS + (size_t)i}, original);
        fprintf(stderr, "%d ", i);
        refused += !parser_accepts(seed->parser, mutant.data, mutant.length);
    }
    arena_destroy(arena);
    return refused ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(void) {
    Arena *arena = arena_create();
    for (const FileParser *parser = parsers; parser < parsers + COUNT_OF(parsers); parser++) {
        Strings paths = parser_seeds(arena, parser);
        for (int i = 0; i < paths.count; i++) {
            Text log = {.arena = arena};
            int status = isolate(feed_mutants, &(Seed){parser, paths.items[i]}, &log);
            CHECK_THAT(status == EXIT_SUCCESS, "%s, mutants %s", paths.items[i], text_string(&log));
        }
    }
    arena_destroy(arena);
    return check_summary();
}
