/* Writing files that appear whole or not at all. Whether a path may be written is for
 * results/guard.h to say. */
#pragma once

#include "adanet/base/files.h"

/* The bytes for a regular file go to a temporary one, which the commit renames over it or, where
 * that would change more than its contents, copies into it. All else is written directly. */
struct output {
    int descriptor;
    int existing;             /* the file that the commit copies into, or -1 */
    bool staged;              /* whether `descriptor` is a temporary file */
    char path[PATH_MAX];      /* at the end of any links */
    char temporary[PATH_MAX]; /* empty if it has no name */
};

/* Has the effect of the shell's `>`, but that a descriptor ("-", /dev/fd/3) keeps its position. */
adanet_status output_open(struct output *output, const char *path, adanet_error *err);

/* For a file that must be whole even after a kill: it is always renamed into place. */
adanet_status output_open_atomic(struct output *output, const char *path, adanet_error *err);

adanet_status output_write(struct output *output, const void *bytes, size_t size,
                           adanet_error *err);

/* Brings what was written to the disk, so that little is left for the commit to fail at. */
adanet_status output_sync(struct output *output, adanet_error *err);

/* Commits if `status` is ADANET_OK and discards otherwise; gives the first failure. */
adanet_status output_close(struct output *output, adanet_status status, adanet_error *err);

/* Opens, writes and closes. Refuses a buffer that ran out of memory. */
adanet_status file_write(const char *path, const struct buffer *contents, adanet_error *err);
adanet_status file_copy(const char *from, const char *to, adanet_error *err);

/* Makes a file where there is none, under its own name from the start. Failure leaves none. */
adanet_status file_create(const char *path, const struct buffer *contents, adanet_error *err);

/* Whether `name` is one that a writer of `path` may have given to its temporary file. */
bool output_is_temporary(const char *name, const char *path);
