/* Lets a forked child loose on files that its parent has open, and then undoes what it did. */
#pragma once

#include <limits.h>
#include <sys/types.h>

enum { SNAPSHOT_FILES = 8, SNAPSHOT_FILE_BYTES = 1 << 19, SNAPSHOT_DESCRIPTORS = 24 };

/* It allocates nothing, so that it can be used from within an allocator. */
struct snapshot {
    int folder, shelter; /* the second holds links, which keep removed files alive */
    off_t positions[SNAPSHOT_DESCRIPTORS];
    int count;
    struct saved_file {
        char name[NAME_MAX + 1];
        ssize_t size;
        char bytes[SNAPSHOT_FILE_BYTES];
    } files[SNAPSHOT_FILES];
};

/* Both folders must exist, on one file system. */
struct snapshot *snapshot_open(const char *folder, const char *shelter);
void snapshot_close(struct snapshot *snapshot);

void snapshot_take(struct snapshot *snapshot);
void snapshot_restore(struct snapshot *snapshot);
