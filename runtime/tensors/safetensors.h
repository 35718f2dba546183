// Reads and writes the safetensors format. A file is mapped, not loaded, and is checked completely
// when it is opened: afterwards every tensor's bytes are known to be there.
#pragma once

#include <stdio.h>

#include "base/diag.h"
#include "base/shape.h"
#include "runtime/tensors/element.h"

typedef struct {
    const char *name;
    const ElementType *type;
    Shape shape;      // may have sizes of 0
    const void *data; // row-major, and not necessarily aligned
} SafeTensor;

typedef struct Safetensors Safetensors;

Safetensors *safetensors_create(const char *path, Diag *diag);
void safetensors_destroy(Safetensors *file);

// Tensors are in the order of their data, and valid until the file is destroyed.
int safetensors_count(const Safetensors *file);
const SafeTensor *safetensors_at(const Safetensors *file, int index);

// NULL if there is none of that name.
const SafeTensor *safetensors_find(const Safetensors *file, const char *name);

// The names must differ. A failed write is left in the file's error flag.
void safetensors_write(FILE *file, const SafeTensor *tensors, int count);
