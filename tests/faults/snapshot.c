#include "tests/faults/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/check.h"

struct snapshot *snapshot_open(const char *folder, const char *shelter)
{
    /* Shared pages are the ones that a fork neither copies nor protects. */
    struct snapshot *snapshot =
        mmap(NULL, sizeof *snapshot, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(snapshot, MAP_FAILED);
    snapshot->folder = open(folder, O_RDONLY | O_DIRECTORY);
    snapshot->shelter = open(shelter, O_RDONLY | O_DIRECTORY);
    assert_true(snapshot->folder >= 0 && snapshot->shelter >= 0);
    return snapshot;
}

void snapshot_close(struct snapshot *snapshot)
{
    close(snapshot->folder);
    close(snapshot->shelter);
    munmap(snapshot, sizeof *snapshot);
}

static void each_file(struct snapshot *snapshot, void (*visit)(struct snapshot *, const char *))
{
    _Alignas(struct dirent64) char entries[4096];
    lseek(snapshot->folder, 0, SEEK_SET);
    ssize_t size = getdents64(snapshot->folder, entries, sizeof entries);
    for (ssize_t place = 0; place < size;) {
        const struct dirent64 *entry = (const void *)(entries + place);
        if (entry->d_name[0] != '.')
            visit(snapshot, entry->d_name);
        place += entry->d_reclen;
    }
}

static void save_file(struct snapshot *snapshot, const char *name)
{
    assert_true(snapshot->count < SNAPSHOT_FILES);
    struct saved_file *file = &snapshot->files[snapshot->count++];
    snprintf(file->name, sizeof file->name, "%s", name);
    int descriptor = openat(snapshot->folder, name, O_RDONLY);
    file->size = read(descriptor, file->bytes, sizeof file->bytes);
    assert_in_range(file->size, 0, sizeof file->bytes - 1);
    close(descriptor);
    assert_int_equal(linkat(snapshot->folder, name, snapshot->shelter, name, 0), 0);
}

void snapshot_take(struct snapshot *snapshot)
{
    snapshot->count = 0;
    each_file(snapshot, save_file);
    for (int i = STDERR_FILENO + 1; i < SNAPSHOT_DESCRIPTORS; i++)
        snapshot->positions[i] = lseek(i, 0, SEEK_CUR);
}

static void remove_file(struct snapshot *snapshot, const char *name)
{
    assert_int_equal(unlinkat(snapshot->folder, name, 0), 0);
}

static void restore_file(const struct snapshot *snapshot, const struct saved_file *file)
{
    assert_int_equal(renameat(snapshot->shelter, file->name, snapshot->folder, file->name), 0);
    int descriptor = openat(snapshot->folder, file->name, O_WRONLY);
    assert_int_equal(write(descriptor, file->bytes, (size_t)file->size), file->size);
    assert_int_equal(ftruncate(descriptor, file->size), 0);
    close(descriptor);
}

void snapshot_restore(struct snapshot *snapshot)
{
    each_file(snapshot, remove_file);
    for (int i = 0; i < snapshot->count; i++)
        restore_file(snapshot, &snapshot->files[i]);
    for (int i = STDERR_FILENO + 1; i < SNAPSHOT_DESCRIPTORS; i++)
        if (snapshot->positions[i] >= 0)
            lseek(i, snapshot->positions[i], SEEK_SET);
}
