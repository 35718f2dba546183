#include "runtime/cpu/blas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// OpenBLAS starts its workers as it loads, unless this variable says one thread by then.
static void *open_with_one_thread(Arena *arena) {
    const char *variable = "OPENBLAS_NUM_THREADS", *old = getenv(variable);
    if (old)
        old = arena_string(arena, old, strlen(old));
    setenv(variable, "1", 1);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (old)
        setenv(variable, old, 1);
    else
        unsetenv(variable);
    return library;
}

static const char *ask(void *library, const char *function) {
    void *address = dlsym(library, function);
    const char *(*answer)(void);
    memcpy(&answer, &address, sizeof answer);
    return address ? answer() : "unknown";
}

bool blas_load(Blas *blas, Diag *diag) {
    void *library = open_with_one_thread(diag->message.arena);
    blas->sgemm = library ? dlsym(library, "cblas_sgemm") : NULL;
    if (!blas->sgemm)
        return diag_error(diag, "cannot load OpenBLAS: %s", dlerror());
    blas->kernel = ask(library, "openblas_get_corename");
    blas->version = ask(library, "openblas_get_config");
    return true;
}
