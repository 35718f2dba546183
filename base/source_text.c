#include "base/source_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum { BYTE_ORDER_MARK = 0xfeff, REPLACEMENT = 0xfffd };

static bool is_surrogate(uint32_t code) {
    return code >= 0xd800 && code <= 0xdfff;
}

uint32_t source_character(const char *text, int *length) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *length = 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return bytes[0];
    int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return bytes[0];
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[more] || code > 0x10ffff || is_surrogate(code))
        return bytes[0];
    *length += more;
    return code;
}

static uint32_t utf16_unit(const char *at, bool big_endian) {
    uint32_t first = (unsigned char)at[0], second = (unsigned char)at[1];
    return big_endian ? first << 8 | second : second << 8 | first;
}

static uint32_t utf16_character(const char *at, bool big_endian, int *length) {
    uint32_t high = utf16_unit(at, big_endian), low = utf16_unit(at + 2, big_endian);
    *length = 2;
    if (high >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
        return is_surrogate(high) ? REPLACEMENT : high;
    *length = 4;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static void put_utf8(Text *out, uint32_t code) {
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4];
    for (int i = more; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(lead[more] | code);
    text_append(out, bytes, (size_t)more + 1);
}

// NULL if the bytes hold a NUL character, as no text does.
static const char *to_utf8(Arena *arena, const char *bytes, size_t size) {
    char *padded = arena_alloc(arena, size + 4); // so that a cut character reads zeros
    if (size)
        memcpy(padded, bytes, size);
    bool big_endian = utf16_unit(padded, true) == BYTE_ORDER_MARK;
    bool utf16 = big_endian || utf16_unit(padded, false) == BYTE_ORDER_MARK;
    Text out = {.arena = arena};
    uint32_t previous = 0;
    int length = 0;
    for (const char *at = padded; at < padded + size; at += length) {
        uint32_t code =
            utf16 ? utf16_character(at, big_endian, &length) : source_character(at, &length);
        if (!code)
            return NULL;
        if (code != BYTE_ORDER_MARK && !(code == '\n' && previous == '\r'))
            put_utf8(&out, code == '\r' ? '\n' : code);
        previous = code;
    }
    return text_string(&out);
}

const char *source_impostor(const char *bytes, size_t size) {
    static const struct {
        const char *start, *what;
    } known[] = {
        {"version https://git-lfs", "a Git LFS pointer; fetch the file itself with `git lfs pull`"},
        {"<!doctype html", "an HTML page; download the raw file instead"},
        {"<html", "an HTML page; download the raw file instead"},
        {"PK\3\4", "a zip archive, such as a PyTorch pickle checkpoint"},
        {"\x80\2", "a Python pickle"},
        {"\x80\3", "a Python pickle"},
        {"\x80\4", "a Python pickle"},
        {"\x80\5", "a Python pickle"},
    };
    if (size >= strlen(UTF8_MARK) && memcmp(bytes, UTF8_MARK, strlen(UTF8_MARK)) == 0) {
        bytes += strlen(UTF8_MARK);
        size -= strlen(UTF8_MARK);
    }
    for (; size && (*bytes == '\n' || *bytes == '\r' || *bytes == ' '); size--)
        bytes++;
    for (int i = 0; i < COUNT_OF(known); i++) {
        size_t length = strlen(known[i].start);
        if (size >= length && strncasecmp(bytes, known[i].start, length) == 0)
            return known[i].what;
    }
    return NULL;
}

static const Source *decode_up_to(Arena *arena, const char *path, const char *bytes, size_t size,
                                  size_t most_bytes, Diag *diag) {
    const char *what = source_impostor(bytes, size);
    if (!what && size > most_bytes)
        what = arena_printf(arena, "larger than the limit of %zu MiB", most_bytes >> 20);
    Source source = {arena_printf(arena, "%s", path), what ? NULL : to_utf8(arena, bytes, size)};
    if (!source.text) {
        diag_error(diag, "%s is %s", path, what ? what : "not text; save it as UTF-8");
        return NULL;
    }
    return arena_copy(arena, &source, sizeof source);
}

const Source *source_decode(Arena *arena, const char *path, const char *bytes, size_t size,
                            Diag *diag) {
    return decode_up_to(arena, path, bytes, size, MAX_FILE_BYTES, diag);
}

const Source *source_read(Arena *arena, const char *path, Diag *diag) {
    return source_read_up_to(arena, path, MAX_FILE_BYTES, diag);
}

const Source *source_read_up_to(Arena *arena, const char *path, size_t most_bytes, Diag *diag) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        diag_error(diag, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    Text bytes = {.arena = arena};
    while (bytes.length <= most_bytes && !feof(file) && !ferror(file)) {
        char chunk[4096];
        text_append(&bytes, chunk, fread(chunk, 1, sizeof chunk, file));
    }
    bool ok = !ferror(file) || diag_error(diag, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return ok ? decode_up_to(arena, path, text_string(&bytes), bytes.length, most_bytes, diag)
              : NULL;
}
