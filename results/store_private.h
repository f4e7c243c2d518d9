/* What store.c, which manages the file, shares with records.c, which fills it. */
#pragma once

#include "results/database.h"
#include "results/run_files.h"
#include "results/store.h"

/* Where `db` is open. */
enum store_place {
    PLACE_SHARED,  /* results.db itself */
    PLACE_NEW,     /* a draft, which the first commit turns into results.db */
    PLACE_PRIVATE, /* a draft, which every commit copies over results.db */
};

struct store {
    struct database db;
    enum store_place place;
    enum store_journal journal;
    struct run_lock lock;
    char path[PATH_MAX], draft[PATH_MAX];
};
