// A hash table from strings to pointers, in an arena. Start one with `Map map = {.arena = arena}`.
// Keys are not copied, so they must outlive the map.
#pragma once

#include "base/arena.h"

typedef struct {
    const char *key;
    void *value;
} MapEntry;

typedef struct {
    Arena *arena;
    MapEntry *entries; // `room` of them; the unused ones have no key
    size_t count;
    size_t room;
} Map;

// NULL if the key is absent.
void *map_get(const Map *map, const char *key);
void map_put(Map *map, const char *key, void *value);

// For a map that holds nothing else: the keys are numbered from 0, in the order that they first
// come.
size_t map_number(Map *map, const char *key);
