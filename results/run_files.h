/* The files in a run's directory, below the level of SQL: its lock, and the database's journals. */
#pragma once

#include <stdint.h>

#include "adanet/base/files.h"

/* Held by the one search that may write the run. The kernel releases it when its holder dies. */
struct run_lock {
    int descriptor; /* -1 unless held */
    char path[PATH_MAX];
};

adanet_status run_lock_take(struct run_lock *lock, const char *run, adanet_error *err);
void run_lock_release(struct run_lock *lock);

/* Only looks, so it is never in a search's way. */
bool run_is_locked(const char *run);

/* Whether a file system of this type (statfs()'s f_type) may be in use by several hosts. */
bool file_system_is_remote(uint32_t type);
bool directory_is_remote(const char *path);

/* The journals are the files that SQLite keeps beside a database: -journal, -wal and -shm. */
bool database_file_has_journals(const char *path);
void database_file_remove_journals(const char *path);
void database_file_remove(const char *path);

/* Replaces `to`, whole or not at all. The second copies the journals too. */
adanet_status database_file_copy(const char *from, const char *to, adanet_error *err);
adanet_status database_file_copy_all(const char *from, const char *to, adanet_error *err);

/* Refuses `path` as an output if it is, or would become, one of the run's own files. */
adanet_status run_protect(const char *run, const char *database, const char *path,
                          adanet_error *err);
