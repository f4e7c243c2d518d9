/* A run's database, open for writing: its lock and its transactions. */
#pragma once

#include "adanet/base/memory.h"
#include "results/store/run_files.h"

struct store;

/* Opens or makes the database in the directory `run`, and holds the run's lock until closed: a
 * second writer gets ADANET_ERR_BUSY, a dead one's lock is no obstacle. A foreign, damaged or newer
 * file is ADANET_ERR_DATA, unless `overwrite` is set, so ask guard_run() first. Opening changes
 * nothing that the run holds. */
adanet_status store_open(const char *run, bool overwrite, struct store **out, adanet_error *err);

/* Rolls back what is not committed. Unless a client has it open, it leaves one file. */
void store_close(struct store *store);
OWNABLE(store_close)

/* Whether nothing was ever committed. */
bool store_is_new(const struct store *store);

/* Fails if the directory is no longer the one that was opened. Ask before any write to it. */
adanet_status store_check_held(const struct store *store, adanet_error *err);

/* Every write lies between these. store_end() commits if `status` is ADANET_OK and rolls back
 * otherwise; it gives the first failure. Readers matter only where there can be no write-ahead log:
 * there store_begin() waits for them, and gives ADANET_ERR_BUSY in the end. Records are never
 * changed once committed. */
adanet_status store_begin(struct store *store, adanet_error *err);
adanet_status store_end(struct store *store, adanet_status status, adanet_error *err);

/* After `overwrite`, store_end() leaves its transaction open, and all others see the earlier run.
 * store_replace() takes its place once, and commits that run's removal with all that was written.
 */
bool store_is_replacing(const struct store *store);
adanet_status store_replace(struct store *store, adanet_status status, adanet_error *err);

/* For records.c, which fills it, and for queries.c. */
struct database *store_database(struct store *store);
