#include "frontend/import/import.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "frontend/import/config.h"
#include "frontend/source.h"

#define FAMILIES "frontend/families/"
#define CONFIG_NAME "config.json"
#define HEAD_MARK "# head: "

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *config_in(Arena *arena, const char *folder) {
    return arena_printf(arena, "%s%s" CONFIG_NAME, folder, *last_part(folder) ? "/" : "");
}

// A folder that merely shares an example's name does not hide the example.
bool import_is_config(Arena *arena, const char *name) {
    const char *extension = strrchr(name, '.');
    if (!is_folder(name))
        return extension && strcasecmp(extension, ".json") == 0;
    struct stat status;
    return stat(config_in(arena, name), &status) == 0 ||
           !embedded_find(arena_printf(arena, "examples/%s.model", name));
}

// Only a config.json speaks for its folder: a file of another name may be one of many there.
static void name_model(Arena *arena, const char *path, Model *model) {
    const char *file = last_part(path);
    model->name = source_stem(arena, path);
    if (strcmp(file, CONFIG_NAME) != 0)
        return;
    model->folder = file > path ? arena_string(arena, path, (size_t)(file - path)) : "./";
    model->name = last_part(source_real_path(arena, model->folder));
}

static Strings known_families(Arena *arena) {
    Strings families = {0};
    for (int i = 0; i < embedded_file_count; i++)
        if (strncmp(embedded_files[i].path, FAMILIES, strlen(FAMILIES)) == 0)
            LIST_PUSH(arena, &families, source_stem(arena, embedded_files[i].path));
    return families;
}

static const Source *find_family(const Config *config) {
    Arena *arena = config->arena;
    const cJSON *type = config_get(config, "model_type");
    const char *name = cJSON_GetStringValue(type);
    const Source *family =
        name ? embedded_find(arena_printf(arena, FAMILIES "%s.model", name)) : NULL;
    if (family)
        return family;
    if (type)
        diag_error(config->diag, "%s: the `model_type` %s is not a family that stepc knows",
                   config->path, json_file_quote(arena, type));
    else
        diag_error(config->diag, "%s has no `model_type`, so it is not a Hugging Face config",
                   config->path);
    Strings families = known_families(arena);
    const char *nearest = name ? diag_nearest(name, families.items, families.count) : NULL;
    if (nearest)
        diag_note(config->diag, "the nearest is `%s`", nearest);
    diag_note(config->diag, "the families are: %s", text_join(arena, families, ", "));
    return NULL;
}

static const char *head_of(Arena *arena, const Source *family) {
    const char *mark = strstr(family->text, HEAD_MARK);
    const char *head = mark ? mark + strlen(HEAD_MARK) : "";
    return arena_string(arena, head, strcspn(head, " \n"));
}

// The config's `architectures`, unless they include `head`.
static const cJSON *other_heads(const Config *config, const char *head) {
    const cJSON *heads =
        json_file_member(config->inner ? config->inner : config->outer, "architectures");
    if (!cJSON_IsArray(heads) || !heads->child)
        return NULL;
    for (const cJSON *item = heads->child; item; item = item->next)
        if (cJSON_IsString(item) && strcmp(item->valuestring, head) == 0)
            return NULL;
    return heads;
}

static void note_omissions(const Config *config, const char *head, Model *model) {
    Arena *arena = config->arena;
    const cJSON *heads = other_heads(config, head);
    if (config->inner)
        LIST_PUSH(arena, &model->notes, "only the text model in `text_config` is counted");
    if (config_get(config, "quantization_config"))
        LIST_PUSH(arena, &model->notes,
                  "`quantization_config` is left out: the plain model is counted");
    if (cJSON_IsTrue(config_get(config, "output_router_logits")))
        LIST_PUSH(arena, &model->notes,
                  "the auxiliary loss that `output_router_logits` switches on is left out");
    if (heads)
        LIST_PUSH(arena, &model->notes,
                  arena_printf(arena, "`architectures` is %s, but %s is what is counted",
                               json_file_quote(arena, heads), head));
}

static bool write_source(const Config *config, const File *family, Import *import) {
    Arena *arena = config->arena;
    ConstLines lines = const_lines_find(arena, family);
    for (int i = 0; i < lines.count; i++) {
        ImportedKey imported = {.setting = lines.items[i].name};
        if (!config_fill(config, &lines.items[i], &imported.key))
            return false;
        if (imported.key)
            LIST_PUSH(arena, &import->keys, imported);
    }
    Text text = {.arena = arena};
    text_printf(&text, "# Imported by stepc from a Hugging Face config of the family %s.\n\n",
                import->family);
    const_lines_rewrite(&text, family, lines);
    Source source = {arena_printf(arena, IMPORTED_PREFIX "%s.model", import->family),
                     text_string(&text)};
    import->model.source = arena_copy(arena, &source, sizeof source);
    return true;
}

static bool import_family(const Config *config, Import *import) {
    const Source *source = find_family(config);
    const File *family = source ? parse_file(config->arena, source, config->diag) : NULL;
    if (!family)
        return false;
    import->family = source_stem(config->arena, source->path);
    note_omissions(config, head_of(config->arena, source), &import->model);
    return write_source(config, family, import);
}

bool import_config(Arena *arena, const char *name, Import *import, Diag *diag) {
    *import = (Import){.path = is_folder(name) ? config_in(arena, name) : name};
    name_model(arena, import->path, &import->model);
    cJSON *json = json_file_read(arena, import->path, MAX_FILE_BYTES, diag);
    const cJSON *inner = json_file_member(json, "text_config");
    Config config = {arena, diag, import->path, json, cJSON_IsObject(inner) ? inner : NULL};
    bool imported = json && import_family(&config, import);
    cJSON_Delete(json);
    return imported;
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const char *text, const char *word) {
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

static bool is_defined(const FrontendOptions *options, const char *setting) {
    for (int i = 0; i < options->define_count; i++)
        if (strcmp(options->defines[i].name, setting) == 0)
            return true;
    return false;
}

// The error quotes the line that failed, so the settings that it names are the suspects.
void import_explain(Arena *arena, const Import *import, const FrontendOptions *options,
                    Diag *diag) {
    const char *error = arena_printf(arena, "%s", text_string(&diag->message));
    if (!mentions(error, import->model.source->path))
        return; // the command line is at fault
    diag_note(diag, "while importing %s", import->path);
    for (int i = 0; i < import->keys.count; i++) {
        ImportedKey imported = import->keys.items[i];
        if (mentions(error, imported.setting) && !is_defined(options, imported.setting))
            diag_note(diag, "`%s` comes from its key `%s`", imported.setting, imported.key);
    }
}
