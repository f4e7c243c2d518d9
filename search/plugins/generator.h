/* A generator: built in, passed in directly, or loaded from a plugin's file. */
#pragma once

#include <stdint.h>

#include "adanet/base/error.h"
#include "adanet/base/memory.h"
#include "adanet/plugin.h"

struct generator {
    adanet_generator entry;
    char *label; /* how messages name it, such as "plugin ./mine.so" */
    bool builtin;
    const char *path;   /* a plugin's; else NULL */
    void *library;      /* from dlopen() */
    uint64_t file_hash; /* a plugin's; else 0 */
    struct arena arena;
};

/* `name` is a built-in generator, a path with a slash or ending in ".so", or a plugin's name. If
 * `direct` is not NULL, it is used instead. */
adanet_status generator_open(const char *name, const adanet_generator *direct,
                             struct generator **out, adanet_error *err);
void generator_close(struct generator *generator);

/* The status for a fault in its proposals: of usage for a built-in one, else of the plugin. */
adanet_status generator_fault(const struct generator *generator);
