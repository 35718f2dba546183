#include "base/pt2.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zip.h>

#include "base/map.h"
#include "base/source_text.h"

enum { MAX_JSON_BYTES = 64 << 20, HEAD_BYTES = 512 };

#define OLD_PROGRAM "serialized_exported_program.json"

struct Pt2 {
    Arena *arena;
    const char *path;
    zip_t *zip;
    const char *root; // the folder that everything is in, with its slash
    const char *program;
    bool is_old;
    Map tensors;
};

// By PyTorch's numbers for them.
static const struct {
    const char *name;
    Pt2Kind kind;
} dtypes[] = {
    [1] = {"U8", PT2_INT},
    [2] = {"I8", PT2_INT},
    [3] = {"I16", PT2_INT},
    [4] = {"I32", PT2_INT},
    [5] = {"I64", PT2_INT},
    [6] = {"F16", PT2_FLOAT},
    [7] = {"F32", PT2_FLOAT},
    [8] = {"F64", PT2_FLOAT},
    [9] = {"F16", PT2_COMPLEX},
    [10] = {"F32", PT2_COMPLEX},
    [11] = {"F64", PT2_COMPLEX},
    [12] = {"BOOL", PT2_BOOL},
    [13] = {"BF16", PT2_FLOAT},
    [28] = {"U16", PT2_INT},
    [29] = {"F8_E4M3", PT2_FLOAT},
    [30] = {"F8_E5M2", PT2_FLOAT},
    [31] = {"F8_E4M3FNUZ", PT2_FLOAT},
    [32] = {"F8_E5M2FNUZ", PT2_FLOAT},
};

bool pt2_is_export(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".pt2") == 0;
}

bool pt2_size(const cJSON *json, int64_t *size) {
    const cJSON *hint = json_file_member(json_file_member(json, "as_expr"), "hint");
    const char *digits = json_file_digits(json_file_member(hint ? hint : json, "as_int"));
    *size = digits ? strtoll(digits, NULL, 10) : 0;
    return digits != NULL;
}

bool pt2_meta(Arena *arena, const cJSON *json, Pt2Meta *meta) {
    const cJSON *dtype = json_file_member(json, "dtype"), *sizes = json_file_member(json, "sizes");
    const cJSON *strides = json_file_member(json, "strides");
    if (!cJSON_IsNumber(dtype) || !cJSON_IsArray(sizes) || !cJSON_IsArray(strides))
        return false;
    int number = dtype->valueint;
    bool known = number >= 0 && number < COUNT_OF(dtypes) && dtypes[number].name;
    *meta = (Pt2Meta){.kind = known ? dtypes[number].kind : PT2_FLOAT,
                      .type = element_type_named(arena, known ? dtypes[number].name : "unknown"),
                      .requires_grad = cJSON_IsTrue(json_file_member(json, "requires_grad"))};
    pt2_size(json_file_member(json, "storage_offset"), &meta->offset);
    const cJSON *stride = strides->child;
    for (const cJSON *size = sizes->child; size && !meta->too_many_dims; size = size->next) {
        int d = meta->shape.rank;
        meta->too_many_dims = d == MAX_RANK;
        if (meta->too_many_dims)
            break;
        meta->depends_on_data |= !pt2_size(size, &meta->shape.dim[meta->shape.rank++]);
        pt2_size(stride, &meta->stride[d]);
        stride = stride ? stride->next : NULL;
        if (meta->shape.dim[d] < 0 || meta->stride[d] < 0)
            return false;
    }
    return meta->offset >= 0;
}

// -1 if there is no such entry.
static int64_t entry_size(const Pt2 *file, const char *entry) {
    zip_stat_t status;
    bool found = zip_stat(file->zip, entry, 0, &status) == 0 && status.size <= INT64_MAX;
    return found ? (int64_t)status.size : -1;
}

// Reads the first `size` bytes. Asking for one more has the checksum tested, if that is all of
// them.
static bool read_entry(Pt2 *file, const char *entry, char *bytes, size_t size, Diag *diag) {
    zip_file_t *opened = zip_fopen(file->zip, entry, 0);
    char beyond = 0;
    bool read = opened && zip_fread(opened, bytes, size) == (zip_int64_t)size &&
                zip_fread(opened, &beyond, 1) >= 0;
    if (!read)
        diag_error(diag, "%s is damaged: cannot read %s: %s", file->path, entry,
                   opened ? zip_file_strerror(opened) : zip_strerror(file->zip));
    if (opened)
        zip_fclose(opened);
    return read;
}

static cJSON *read_json(Pt2 *file, const char *entry, Diag *diag) {
    const char *shown = arena_printf(file->arena, "%s (%s)", file->path, entry);
    int64_t size = entry_size(file, entry);
    if (size < 0 || size > MAX_JSON_BYTES) {
        diag_error(diag, size < 0 ? "%s is missing" : "%s is larger than 64 MiB", shown);
        return NULL;
    }
    Text bytes = {file->arena, arena_alloc(file->arena, (size_t)size + 1), (size_t)size,
                  (size_t)size + 1};
    const Source *source = read_entry(file, entry, bytes.data, bytes.length, diag)
                               ? source_from_bytes(shown, bytes, MAX_JSON_BYTES, diag)
                               : NULL;
    cJSON *json = source ? json_file_parse_strictly(file->arena, source, diag) : NULL;
    if (!json)
        diag_error(diag, "%s is not valid JSON", shown);
    return json;
}

// A complex number is its two parts, side by side.
static bool split_complex(Pt2Meta *meta) {
    if (meta->kind != PT2_COMPLEX)
        return true;
    if (meta->shape.rank == MAX_RANK || __builtin_mul_overflow(meta->offset, 2, &meta->offset))
        return false;
    for (int d = 0; d < meta->shape.rank; d++)
        if (__builtin_mul_overflow(meta->stride[d], 2, &meta->stride[d]))
            return false;
    meta->stride[meta->shape.rank] = 1;
    meta->shape.dim[meta->shape.rank++] = 2;
    return true;
}

static bool add_tensor(Pt2 *file, const char *folder, const cJSON *json, Diag *diag) {
    Pt2Tensor *tensor = ARENA_NEW(file->arena, Pt2Tensor, 1);
    const char *entry = cJSON_GetStringValue(json_file_member(json, "path_name"));
    tensor->is_pickled = cJSON_IsTrue(json_file_member(json, "use_pickle"));
    if (!entry || !json->string ||
        (!tensor->is_pickled &&
         (!pt2_meta(file->arena, json_file_member(json, "tensor_meta"), &tensor->meta) ||
          !split_complex(&tensor->meta))))
        return diag_error(diag, "%s is damaged: it describes a tensor as %s", file->path,
                          json_file_quote(file->arena, json));
    tensor->entry = arena_printf(file->arena, "%s%s", folder, entry);
    tensor->has_values = !tensor->is_pickled && entry_size(file, tensor->entry) != 0;
    map_put(&file->tensors, arena_printf(file->arena, "%s", json->string), tensor);
    return true;
}

static bool list_tensors(Pt2 *file, const char *model, const char *kind, Diag *diag) {
    const char *folder = arena_printf(file->arena, "%sdata/%s/", file->root, kind);
    const char *index = arena_printf(file->arena, "%s%s_%s_config.json", folder, model, kind);
    file->is_old |= entry_size(file, index) < 0;
    cJSON *json = file->is_old ? NULL : read_json(file, index, diag);
    const cJSON *config = json_file_member(json, "config");
    for (const cJSON *item = config ? config->child : NULL; item && !diag->failed;
         item = item->next)
        add_tensor(file, folder, item, diag);
    cJSON_Delete(json);
    return !diag->failed;
}

static bool refuse_other_zip(const Pt2 *file, Diag *diag) {
    diag_error(diag, "%s holds no exported program", file->path);
    if (zip_name_locate(file->zip, "data.pkl", ZIP_FL_NODIR) >= 0)
        diag_note(diag, "it comes from torch.save or torch.jit.save, which store pickles");
    diag_note(diag, "write one with torch.export.save(torch.export.export(model, args), FILE)");
    return false;
}

// It is ROOT/models/NAME.json.
static bool find_program(Pt2 *file, Diag *diag) {
    if (entry_size(file, OLD_PROGRAM) >= 0) {
        file->program = OLD_PROGRAM;
        return file->is_old = true;
    }
    Strings names = {0};
    for (zip_int64_t i = 0, count = zip_get_num_entries(file->zip, 0); i < count; i++) {
        const char *entry = zip_get_name(file->zip, (zip_uint64_t)i, 0);
        const char *slash = entry ? strchr(entry, '/') : NULL,
                   *dot = entry ? strrchr(entry, '.') : NULL;
        if (!slash || !dot || strncmp(slash, "/models/", 8) != 0 || strcmp(dot, ".json") != 0)
            continue;
        file->program = entry;
        file->root = arena_string(file->arena, entry, (size_t)(slash + 1 - entry));
        LIST_PUSH(file->arena, &names,
                  arena_string(file->arena, slash + 8, (size_t)(dot - slash - 8)));
    }
    if (names.count > 1)
        return diag_error(diag, "%s holds several programs (%s); save each to a file of its own",
                          file->path, text_join(file->arena, names, ", "));
    if (!names.count)
        return refuse_other_zip(file, diag);
    return list_tensors(file, names.items[0], "weights", diag) &&
           list_tensors(file, names.items[0], "constants", diag);
}

static void explain_open_failure(Arena *arena, const char *path, int code, Diag *diag) {
    Text head = {.arena = arena};
    const char *failed = source_read_bytes(path, HEAD_BYTES, &head);
    const char *impostor = failed ? NULL : source_impostor(text_string(&head), head.length);
    zip_error_t error;
    if (failed) {
        diag_error(diag, "cannot %s %s: %s", failed, path, strerror(errno));
    } else if (code != ZIP_ER_NOZIP && head.length) {
        zip_error_init_with_code(&error, code);
        diag_error(diag, "%s is damaged: %s", path, zip_error_strerror(&error));
        zip_error_fini(&error);
    } else if (strncmp(text_string(&head), "PK", 2) == 0) {
        diag_error(diag, "%s is cut short: the zip has no end", path);
    } else {
        diag_error(diag, "%s is %s", path,
                   !head.length ? "empty"
                   : impostor   ? impostor
                                : "not a zip, so torch.export.save did not write it");
    }
}

Pt2 *pt2_create(Arena *arena, const char *path, Diag *diag) {
    int code = 0;
    Pt2 *file = ARENA_NEW(arena, Pt2, 1);
    *file = (Pt2){arena, path, zip_open(path, ZIP_RDONLY, &code), .tensors.arena = arena};
    if (!file->zip)
        explain_open_failure(arena, path, code, diag);
    if (file->zip && find_program(file, diag))
        return file;
    pt2_destroy(file);
    return NULL;
}

void pt2_destroy(Pt2 *file) {
    if (file && file->zip)
        zip_discard(file->zip);
}

cJSON *pt2_program(Pt2 *file, Diag *diag) {
    return read_json(file, file->program, diag);
}

bool pt2_is_old(const Pt2 *file) {
    return file->is_old;
}

const Pt2Tensor *pt2_find(const Pt2 *file, const char *name) {
    return map_get(&file->tensors, name);
}

// From the start of its storage to the end of its last element. -1 if that is beyond 63 bits.
static int64_t bytes_spanned(const Pt2Meta *meta) {
    Count last = (Count)meta->offset;
    for (int d = 0; d < meta->shape.rank && last <= INT64_MAX; d++)
        last += (Count)(meta->shape.dim[d] - 1) * (Count)meta->stride[d];
    return last < INT64_MAX / 8 ? (int64_t)((last + 1) * meta->type->bytes) : -1;
}

// Converts the elements under one index of the dimensions before `d`. Returns what follows them.
static char *gather(const Pt2Meta *meta, int d, const char *from, char *to) {
    const ElementType *type = meta->type;
    int64_t count = d < meta->shape.rank ? meta->shape.dim[d] : 1;
    if (d == meta->shape.rank || (d == meta->shape.rank - 1 && meta->stride[d] == 1)) {
        element_convert(type, from, count, to);
        return to + (size_t)count * (type->read_float ? sizeof(float) : sizeof(long));
    }
    for (int64_t i = 0; i < count; i++)
        to = gather(meta, d + 1, from + (size_t)(i * meta->stride[d]) * type->bytes, to);
    return to;
}

static bool lies_as_wanted(const Pt2Meta *meta) {
    int64_t dense = 1;
    for (int d = meta->shape.rank - 1; d >= 0; dense *= meta->shape.dim[d--])
        if (meta->shape.dim[d] > 1 && meta->stride[d] != dense)
            return false;
    return meta->offset == 0 && strcmp(meta->type->name, "F32") == 0;
}

bool pt2_read(Pt2 *file, const Pt2Tensor *tensor, void *values, Diag *diag) {
    const Pt2Meta *meta = &tensor->meta;
    if (!meta->type->read_float && !meta->type->read_integer)
        return diag_error(diag, "%s: %s is %s, which stepc counts but does not read", file->path,
                          tensor->entry, meta->type->name);
    int64_t size = shape_is_valid(&meta->shape) ? bytes_spanned(meta) : -1;
    if (size < 0 || size > entry_size(file, tensor->entry))
        return diag_error(diag, "%s is damaged: %s is missing, or too short for %s", file->path,
                          tensor->entry, shape_text(file->arena, &meta->shape));
    if (lies_as_wanted(meta))
        return read_entry(file, tensor->entry, values, (size_t)size, diag);
    char *bytes = malloc((size_t)size);
    if (!bytes)
        return diag_error(diag, "out of memory while reading %s of %s", tensor->entry, file->path);
    bool read = read_entry(file, tensor->entry, bytes, (size_t)size, diag);
    if (read)
        gather(meta, 0, bytes + (size_t)meta->offset * meta->type->bytes, values);
    free(bytes);
    return read;
}
