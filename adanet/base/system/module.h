/* Finding shared objects, and loading the library's own optional parts on demand. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "adanet/base/error.h"

/* Where to look: in the absolute folders that an environment variable lists, and then in a folder
 * under the library's own. Never in the working directory. */
struct lookup {
    const char *variable, *subfolder;
    /* What a search that fails leaves for the message. */
    char installed[PATH_MAX]; /* that last folder; empty if the library's is unknown */
    bool skipped;             /* whether the variable lists a relative folder */
};

/* Finds "<name>.so". */
bool lookup_find(struct lookup *lookup, const char *name, char path[PATH_MAX]);

/* A module is libadanet-<name>.so, beside the library or in ADANET_MODULE_PATH. It exports one
 * symbol, adanet_module: a table that starts with this. */
struct module {
    const char *release; /* ADANET_VERSION */
    uint64_t contract;   /* changes with the table, and with what passes through it */
};

#define MODULE_EXPORT __attribute__((visibility("default")))

/* Refuses a module that is absent, lacks a library or comes from another build, as
 * ADANET_ERR_USAGE. A module stays until the process ends, as neither CUDA nor MPI can be unloaded;
 * loading it again costs little. */
adanet_status module_load(const char *name, uint64_t contract, const struct module **out,
                          adanet_error *err);
