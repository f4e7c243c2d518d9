/* What makes a SQLite file a run's database: its marks, its version and its checksums.
 * Call these within a transaction. */
#pragma once

#include "results/store/database.h"

/* Whether a file with this header is adanet's, whatever state it is in. */
bool format_is_marked(const char header[DATABASE_HEADER_SIZE]);

/* Refuses a file that is another program's or a newer release's. */
adanet_status format_identify(struct database *db, adanet_error *err);

/* Also refuses one that was cut short or altered, or has lost commits. Reads all of it. `commits`
 * is the run_commit_count() of `run` from before the transaction, or -1 to leave that unchecked. */
adanet_status format_verify(struct database *db, const char *run, int64_t commits,
                            adanet_error *err);

/* Lets this connection read an older database as one of this release's, without changing it. */
adanet_status format_adapt(struct database *db, adanet_error *err);

/* Marks the file as adanet's, in a format; 0 is that of an empty one. */
adanet_status format_mark(struct database *db, int version, adanet_error *err);

/* Brings an empty or older database to this release's format. */
adanet_status format_upgrade(struct database *db, adanet_error *err);

/* Removes a run's records, and keeps what a user has added to the schema. */
adanet_status format_clear(struct database *db, adanet_error *err);

/* Extends the checksums over what this transaction wrote, and counts it among the commits. */
adanet_status format_seal(struct database *db, int64_t *commits, adanet_error *err);
