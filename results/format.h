/* What makes a SQLite file a run's database: its marks, its version and its checksums.
 * Call these within a transaction. */
#pragma once

#include "results/database.h"

/* Refuses a file that is another program's or a newer release's. */
adanet_status format_identify(struct database *db, adanet_error *err);

/* Also refuses one that was cut short or altered. Reads all of it. */
adanet_status format_verify(struct database *db, adanet_error *err);

/* Brings an empty or older database to this release's format. */
adanet_status format_upgrade(struct database *db, adanet_error *err);

/* Extends the checksums over what this transaction wrote. */
adanet_status format_seal(struct database *db, adanet_error *err);
