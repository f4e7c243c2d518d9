/* The reader's side of results.db. It never writes to the run, and holds nothing between calls. */
#pragma once

#include "results/store/database.h"

struct adanet_results {
    char run[PATH_MAX];
    char path[PATH_MAX];
    bool opened_by_file; /* and not by its directory */
    bool is_temporary;   /* the run goes when this is closed */

    /* Between results_begin() and results_end(): */
    struct database db;
    bool live;              /* whether a search holds the run */
    char scratch[PATH_MAX]; /* the directory of a copy being read in its place, or empty */
};

/* `run` is a run's directory or its database. The second also checks that throughout. */
adanet_status results_locate(struct adanet_results *reader, const char *run, adanet_error *err);
adanet_status results_open(struct adanet_results *reader, const char *run, adanet_error *err);

/* Between these, `db` shows one commit. Call the second even if the first failed. */
adanet_status results_begin(struct adanet_results *reader, adanet_error *err);
void results_end(struct adanet_results *reader);
OWNABLE(results_end)

/* query_stored(), of a run that may be live or read-only. */
adanet_status results_read_stored(const char *run, cJSON **out, adanet_error *err);
