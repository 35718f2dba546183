// A file is the header's length in 8 bytes, the header in JSON, and then the tensors' data.
#include "runtime/tensors/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json_file.h"
#include "base/map.h"
#include "base/source_text.h"

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 100000000 };

typedef struct {
    SafeTensor tensor;
    size_t begin, end; // within the data
} Entry;

struct Safetensors {
    Arena *arena;
    const char *path;
    char *bytes; // the mapping
    size_t size;
    const char *data;
    size_t data_size;
    LIST(Entry) entries;
    Map by_name;
};

static bool bad_file(const Safetensors *file, Diag *diag, const char *why) {
    return diag_error(diag, "%s is not a safetensors file: %s", file->path, why);
}

static bool bad_tensor(const Safetensors *file, Diag *diag, const char *name, const char *why) {
    return diag_error(diag, "%s: tensor '%s' %s", file->path, name, why);
}

static bool cannot_read(const Safetensors *file, Diag *diag) {
    return diag_error(diag, "cannot read %s: %s", file->path, strerror(errno));
}

static bool map_descriptor(Safetensors *file, int descriptor, Diag *diag) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return cannot_read(file, diag);
    if (!S_ISREG(status.st_mode))
        return bad_file(file, diag, "it is a folder, a pipe or a device");
    if (status.st_size < LENGTH_BYTES)
        return bad_file(file, diag, "it is too short to have a header");
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return cannot_read(file, diag);
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    return true;
}

static bool map_file(Safetensors *file, Diag *diag) {
    int descriptor = open(file->path, O_RDONLY | O_NONBLOCK); // a pipe would wait for its writer
    if (descriptor < 0)
        return cannot_read(file, diag);
    bool mapped = map_descriptor(file, descriptor, diag);
    close(descriptor);
    return mapped;
}

// Reads up to `room` sizes, and returns their number, or -1 if `array` is anything else.
static int read_sizes(const cJSON *array, int64_t *sizes, int room) {
    if (!cJSON_IsArray(array))
        return -1;
    int count = 0;
    for (const cJSON *item = array->child; item; item = item->next) {
        double value = cJSON_IsNumber(item) ? item->valuedouble : -1;
        if (count == room || value < 0 || value >= 0x1p53 || value != floor(value))
            return -1;
        sizes[count++] = (int64_t)value;
    }
    return count;
}

// A double cannot wrap around, and is exact for every size that a file can have.
static double tensor_bytes(const SafeTensor *tensor) {
    double bytes = (double)tensor->type->bytes;
    for (int d = 0; d < tensor->shape.rank; d++)
        bytes *= (double)tensor->shape.dim[d];
    return bytes;
}

// Returns what is wrong with the description, or NULL.
static const char *read_entry(const Safetensors *file, const cJSON *json, Entry *entry) {
    SafeTensor *tensor = &entry->tensor;
    const char *dtype = cJSON_GetStringValue(json_file_member(json, "dtype"));
    if (!dtype)
        return "has no dtype";
    tensor->type = element_type_find(dtype);
    if (!tensor->type)
        return arena_printf(file->arena, "has the unknown dtype '%s'", dtype);
    tensor->shape.rank = read_sizes(json_file_member(json, "shape"), tensor->shape.dim, MAX_RANK);
    if (tensor->shape.rank < 0)
        return arena_printf(file->arena, "needs a shape of at most %d whole numbers", MAX_RANK);

    int64_t offsets[2];
    if (read_sizes(json_file_member(json, "data_offsets"), offsets, 2) != 2)
        return "needs two whole numbers as its data_offsets";
    entry->begin = (size_t)offsets[0];
    entry->end = (size_t)offsets[1];
    if ((double)(offsets[1] - offsets[0]) != tensor_bytes(tensor))
        return arena_printf(file->arena, "has %ld bytes, but %s %s takes %.0f",
                            offsets[1] - offsets[0], dtype, shape_text(file->arena, &tensor->shape),
                            tensor_bytes(tensor));
    if (entry->end > file->data_size)
        return "ends after the end of the file, which may have been cut short";
    tensor->data = file->data + entry->begin;
    return NULL;
}

static bool is_metadata(const cJSON *json) {
    for (const cJSON *item = json->child; item; item = item->next)
        if (!cJSON_IsString(item))
            return false;
    return cJSON_IsObject(json) || cJSON_IsNull(json);
}

static bool read_entries(Safetensors *file, const cJSON *header, Diag *diag) {
    for (const cJSON *item = header->child; item; item = item->next) {
        if (strcmp(item->string, "__metadata__") == 0) {
            if (!is_metadata(item))
                return bad_file(file, diag, "its __metadata__ must map strings to strings");
            continue;
        }
        Entry entry = {.tensor.name = arena_printf(file->arena, "%s", item->string)};
        const char *fault = read_entry(file, item, &entry);
        if (fault)
            return bad_tensor(file, diag, entry.tensor.name, fault);
        LIST_PUSH(file->arena, &file->entries, entry);
    }
    return true;
}

// cJSON reads 8.0 and 8e0 as 8, which the format does not allow.
static bool has_only_plain_integers(const cJSON *json) {
    for (const cJSON *item = json->child; item; item = item->next)
        if (!has_only_plain_integers(item))
            return false;
    return !cJSON_IsNumber(json) || json_file_digits(json);
}

static bool read_tree(Safetensors *file, const cJSON *header, Diag *diag) {
    if (!header || !cJSON_IsObject(header))
        return bad_file(file, diag, "its header is not a JSON object");
    return read_entries(file, header, diag) &&
           (has_only_plain_integers(header) ||
            bad_file(file, diag, "its sizes and offsets must be plain integers"));
}

// Asked only of a file that has failed, since a header's length can look like a pickle's start.
static bool bad_start(const Safetensors *file, Diag *diag, const char *why) {
    const char *what = source_impostor(file->bytes, file->size);
    if (!what)
        return bad_file(file, diag, why);
    bad_file(file, diag, arena_printf(file->arena, "it is %s", what));
    if (strstr(what, "pickle"))
        diag_note(diag, "a pickle can run code, so stepc reads none; convert it with "
                        "safetensors.torch.save_file");
    return false;
}

static bool read_header(Safetensors *file, Diag *diag) {
    uint64_t length = 0;
    memcpy(&length, file->bytes, LENGTH_BYTES);
    if (length > LONGEST_HEADER)
        return bad_start(file, diag, "it does not begin with the length of a header");
    if (length > file->size - LENGTH_BYTES)
        return bad_file(file, diag, "it ends inside its header");
    file->data = file->bytes + LENGTH_BYTES + length;
    file->data_size = file->size - LENGTH_BYTES - length;

    const char *text = arena_string(file->arena, file->bytes + LENGTH_BYTES, length);
    cJSON *header = json_file_parse_strictly(file->arena, &(Source){file->path, text}, diag);
    bool read = read_tree(file, strlen(text) == length ? header : NULL, diag);
    cJSON_Delete(header);
    return read;
}

static int by_offset(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

// The tensors must cover the data exactly.
static bool index_entries(Safetensors *file, Diag *diag) {
    if (file->entries.count > 0)
        qsort(file->entries.items, (size_t)file->entries.count, sizeof(Entry), by_offset);
    size_t covered = 0;
    for (int i = 0; i < file->entries.count; i++) {
        Entry *entry = &file->entries.items[i];
        const char *name = entry->tensor.name;
        if (safetensors_find(file, name))
            return bad_tensor(file, diag, name, "is listed twice");
        if (entry->begin != covered)
            return bad_tensor(file, diag, name,
                              entry->begin < covered ? "overlaps another" : "has a gap before it");
        map_put(&file->by_name, name, &entry->tensor);
        covered = entry->end;
    }
    return covered == file->data_size || bad_file(file, diag, "it goes on after its last tensor");
}

Safetensors *safetensors_create(const char *path, Diag *diag) {
    Arena *arena = arena_create();
    Safetensors *file = ARENA_NEW(arena, Safetensors, 1);
    file->arena = file->by_name.arena = arena;
    file->path = arena_string(arena, path, strlen(path));
    if (map_file(file, diag) && read_header(file, diag) && index_entries(file, diag))
        return file;
    safetensors_destroy(file);
    return NULL;
}

void safetensors_destroy(Safetensors *file) {
    if (!file)
        return;
    if (file->bytes)
        munmap(file->bytes, file->size);
    arena_destroy(file->arena);
}

int safetensors_count(const Safetensors *file) {
    return file->entries.count;
}

const SafeTensor *safetensors_at(const Safetensors *file, int index) {
    return &file->entries.items[index].tensor;
}

const SafeTensor *safetensors_find(const Safetensors *file, const char *name) {
    return map_get(&file->by_name, name);
}

static cJSON *describe_tensors(Arena *arena, const SafeTensor *tensors, int count) {
    cJSON *header = cJSON_CreateObject();
    size_t end = 0;
    for (const SafeTensor *tensor = tensors; tensor < tensors + count; tensor++) {
        size_t begin = end;
        end += (size_t)tensor_bytes(tensor);
        cJSON *entry = cJSON_AddObjectToObject(header, tensor->name);
        cJSON_AddStringToObject(entry, "dtype", tensor->type->name);
        cJSON_AddRawToObject(entry, "shape", shape_text(arena, &tensor->shape));
        cJSON_AddRawToObject(entry, "data_offsets", arena_printf(arena, "[%zu,%zu]", begin, end));
    }
    return header;
}

void safetensors_write(FILE *file, const SafeTensor *tensors, int count) {
    Arena *arena = arena_create();
    cJSON *header = describe_tensors(arena, tensors, count);
    char *text = cJSON_PrintUnformatted(header);
    uint64_t length = (strlen(text) + 7) / 8 * 8; // padded, so that the data starts aligned
    fwrite(&length, LENGTH_BYTES, 1, file);
    fprintf(file, "%-*s", (int)length, text);
    for (int i = 0; i < count; i++)
        fwrite(tensors[i].data, 1, (size_t)tensor_bytes(&tensors[i]), file);
    cJSON_free(text);
    cJSON_Delete(header);
    arena_destroy(arena);
}
