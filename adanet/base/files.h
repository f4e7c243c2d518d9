/* Reading whole files, writing files that appear whole or not at all, and paths. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/error.h"
#include "adanet/base/text.h"

/* Adds the file's contents to `out`. */
adanet_status file_read(const char *path, struct buffer *out, adanet_error *err);

/* Reads up to `size` bytes, and gives how many: none from a pipe, or what cannot be opened. */
size_t file_read_start(const char *path, void *out, size_t size);

/* ---- Writing. Whether a path may be written is for results/guard.h to say. ---- */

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

/* ---- Paths ---- */

adanet_status path_copy(char out[PATH_MAX], const char *path, adanet_error *err);
adanet_status path_join(char out[PATH_MAX], const char *directory, const char *name,
                        adanet_error *err);
const char *path_name(const char *path);
const char *path_folder(char out[PATH_MAX], const char *path);

/* Follows links as far as they go, to a file that need not exist, or to a descriptor's name. */
adanet_status path_follow(char out[PATH_MAX], const char *path, adanet_error *err);

/* 3 for /dev/fd/3, however its folder is spelled; -1 for the name of no descriptor. */
int path_descriptor(const char *path);

bool path_exists(const char *path);
bool path_is_directory(const char *path);

/* Whether both exist and are one file, through links or not. */
bool path_same_file(const char *a, const char *b);

/* Makes the name outlast a power cut, by syncing its folder. Sets errno on failure. */
bool path_sync(const char *path);

/* Makes the directory and its missing parents. */
adanet_status directory_make(const char *path, adanet_error *err);
