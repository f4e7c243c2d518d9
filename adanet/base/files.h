/* Reading whole files, and paths. */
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

/* Makes a private directory in $TMPDIR. `out` is empty on failure. */
adanet_status directory_make_temporary(char out[PATH_MAX], adanet_error *err);

/* Removes such a directory with its files, unless `path` is empty, and leaves `path` empty. */
void directory_remove_temporary(char path[PATH_MAX]);
