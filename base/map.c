#include "base/map.h"

#include <stdint.h>
#include <string.h>

static MapEntry *find(const Map *map, const char *key) {
    uint64_t hash = 0xcbf29ce484222325U; // FNV-1a
    for (const char *c = key; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
    for (size_t i = hash ^ (hash >> 32);; i++) {
        MapEntry *entry = &map->entries[i & (map->room - 1)];
        if (!entry->key || strcmp(entry->key, key) == 0)
            return entry;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->room = old.room ? 2 * old.room : 8;
    map->entries = ARENA_NEW(map->arena, MapEntry, map->room);
    for (size_t i = 0; i < old.room; i++)
        if (old.entries[i].key)
            *find(map, old.entries[i].key) = old.entries[i];
}

void *map_get(const Map *map, const char *key) {
    return map->room ? find(map, key)->value : NULL;
}

void map_put(Map *map, const char *key, void *value) {
    if (2 * map->count >= map->room)
        grow(map);
    MapEntry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (MapEntry){key, value};
}

size_t map_number(Map *map, const char *key) {
    if (!map_get(map, key))
        map_put(map, key, arena_copy(map->arena, &map->count, sizeof map->count));
    return *(const size_t *)map_get(map, key);
}
