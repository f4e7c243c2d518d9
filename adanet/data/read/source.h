/* The files of a training table as one, to be read from the top as often as needed. */
#pragma once

#include "adanet/data/read/reader.h"

struct source {
    struct reader *readers;
    size_t reader_count;
    struct expectations expected;
    struct tally expected_names, sparse_names;
    struct tally names;    /* the table's columns */
    char name[PLACE_SIZE]; /* for messages */

    struct reader *reader; /* holds the current block; NULL between passes */
    int *positions;        /* of the table's columns in that reader, or -1 */
};

/* Opens every file, and checks that their columns agree. Close it even after a failure. */
adanet_status source_open(struct source *source, const adanet_table *table,
                          const struct data_options *options, const adanet_observer *observer,
                          adanet_error *err);

/* Reads the next block that has rows. At the end `reader` is NULL, and a new pass may start. */
adanet_status source_next(struct source *source, adanet_error *err);
void source_rewind(struct source *source);
void source_close(struct source *source);
