/* The one guard that decides whether a path may be written, or its file removed.
 *
 * A file that the user named may be replaced, unless the call reads it, it is one of a run's own
 * files, or the run was trained on it. One whose name adanet chose must also be adanet's own work,
 * which is known by a mark in its first bytes. A refusal is ADANET_ERR_USAGE. */
#pragma once

#include "adanet/base/json.h"

enum file_kind {
    FILE_NAMED, /* by the user; adanet names the others */
    FILE_C_EXPORT,
    FILE_REPORT,
    FILE_EVENTS,
    /* A search's: */
    FILE_DATABASE,
    FILE_LOG,
    FILE_LOG_INDEX,
    FILE_JOURNAL,
    FILE_MODEL,
    FILE_CHECKPOINT,
    FILE_LOCK,
};

/* What a call reads. Any may be NULL. */
struct inputs {
    const adanet_table *tables[3];
    const char *model;    /* its file; the run that holds it counts too */
    const char *database; /* likewise */
};

/* `path` may be "-". */
adanet_status guard_output(const struct inputs *inputs, const char *path, enum file_kind kind,
                           adanet_error *err);

/* Guards every file that a search may write in `run`. */
adanet_status guard_run(const struct inputs *inputs, const char *run, adanet_error *err);

/* Removes the file if it is adanet's own, of that kind. */
void guard_remove(const char *path, enum file_kind kind);

/* Removes what killed writers of `path` left beside it. Only for the holder of the run's lock. */
void guard_remove_leftovers(const char *path, enum file_kind kind);

/* False too if that cannot be told. */
bool guard_is_own(const char *path, enum file_kind kind);

/* The fact by which a run knows its tables again. It holds neither their names nor their text. */
#define TABLES_FACT "table_files"
void guard_add_tables(const struct inputs *inputs, cJSON *facts);
