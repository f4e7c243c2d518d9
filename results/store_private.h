/* What store.c, which manages the file, shares with records.c, which fills it. */
#pragma once

#include "results/database.h"
#include "results/run_files.h"
#include "results/store.h"

struct store {
    struct database db;
    struct run_lock lock;
    char run[PATH_MAX], path[PATH_MAX];
    bool is_new;       /* the file is empty */
    bool is_replacing; /* it holds an earlier run, which the first commit removes */
    bool is_sound;     /* it has passed every check, or been emptied */
    bool is_writing;   /* it has been given its journal */
};
