/* Reading whole files, and writing files that appear whole or not at all. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/error.h"
#include "adanet/base/text.h"

/* Adds the file's contents to `out`. */
adanet_status file_read(const char *path, struct buffer *out, adanet_error *err);

/* Writes beside the destination, and renames into place on commit. "-" (standard output), pipes and
 * devices are written directly. */
struct output {
    int descriptor;
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty when writing directly */
};

adanet_status output_open(struct output *output, const char *path, adanet_error *err);
adanet_status output_write(struct output *output, const void *bytes, size_t size,
                           adanet_error *err);

/* Commits if `status` is ADANET_OK and discards otherwise; gives the first failure. */
adanet_status output_close(struct output *output, adanet_status status, adanet_error *err);

/* All three steps at once. Refuses a buffer that ran out of memory. */
adanet_status file_write(const char *path, const struct buffer *contents, adanet_error *err);

/* Removes what killed writers of `path` left beside it. Only for a caller that owns the folder. */
void file_remove_leftovers(const char *path);

adanet_status path_join(char out[PATH_MAX], const char *directory, const char *name,
                        adanet_error *err);
bool path_exists(const char *path);
bool path_is_directory(const char *path);

/* Whether both exist and are one file, through links or not. */
bool path_same_file(const char *a, const char *b);

/* Makes the directory and its missing parents. */
adanet_status directory_make(const char *path, adanet_error *err);
