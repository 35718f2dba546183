// The tensors of one or more safetensors files, as the Hugging Face hub lays them out in a folder.
#pragma once

#include "base/map.h"
#include "runtime/tensors/safetensors.h"

typedef struct {
    Arena *arena;
    Text paths; // as they were given, for messages
    LIST(Safetensors *) files;
    Map by_name, by_plain_name;
} Checkpoint;

Checkpoint checkpoint_start(Arena *arena);
void checkpoint_finish(Checkpoint *checkpoint);

// `path` is a file, an index of shards, or a folder with either. Its tensors replace earlier ones.
bool checkpoint_add(Checkpoint *checkpoint, const char *path, Diag *diag);

// Pickles count too, so that they are refused rather than overlooked.
bool checkpoint_folder_has_weights(Arena *arena, const char *folder);

// Both return NULL if there is none. The second overlooks the model's prefix, on either side, and
// the old names of LayerNorm's parameters.
const SafeTensor *checkpoint_find(const Checkpoint *checkpoint, const char *name);
const SafeTensor *checkpoint_find_alike(const Checkpoint *checkpoint, const char *name);
