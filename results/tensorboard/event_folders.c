#include "results/tensorboard/event_folders.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/storage/output.h"
#include "results/guard.h"

#define NAME_START "events.out.tfevents."
#define NAME_END "adanet"

enum { PLACEHOLDER_SECONDS = 3600 };

void event_file_name(char out[EVENT_NAME_SIZE])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    (void)snprintf(out, EVENT_NAME_SIZE, NAME_START "%010lld.%09ld." NAME_END,
                   (long long)now.tv_sec, now.tv_nsec);
}

static bool is_event_file_name(const char *name)
{
    int end = 0;
    (void)sscanf(name, NAME_START "%*[0-9.]%n", &end);
    return end > 0 && strcmp(name + end, NAME_END) == 0;
}

/* TensorBoard's Python reader never leaves a file that has vanished, so where a later one follows,
 * an empty file keeps its place for a while. */
static void retire(const char *path, bool has_successor)
{
    struct stat file;
    if (!guard_is_own(path, FILE_EVENTS) || lstat(path, &file) != 0)
        return;
    if (!has_successor || (file.st_size == 0 && time(NULL) - file.st_mtime > PLACEHOLDER_SECONDS))
        unlink(path);
    else if (file.st_size > 0 && unlink(path) == 0)
        (void)file_create(path, &(struct buffer){0}, NULL);
}

struct settlement {
    const char *name;
    bool is_whole;
};

/* Tells whether the folder held any export. */
static bool settle_files(const char *folder, struct settlement how)
{
    char path[PATH_MAX];
    if (path_join(path, folder, how.name, NULL) != ADANET_OK)
        return false;
    if (!how.is_whole)
        return unlink(path) == 0;
    bool has_successor = path_exists(path), found = false;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (is_event_file_name(entry->d_name) && strcmp(entry->d_name, how.name) != 0 &&
            path_join(path, folder, entry->d_name, NULL) == ADANET_OK) {
            retire(path, has_successor);
            found = true;
        }
    }
    if (listing)
        closedir(listing);
    return found;
}

/* A folder and its "eval". rmdir() spares those that still hold anything. */
static bool settle_pair(const char *folder, struct settlement how)
{
    char eval[PATH_MAX];
    bool found = path_join(eval, folder, "eval", NULL) == ADANET_OK && settle_files(eval, how);
    if (found)
        rmdir(eval);
    return settle_files(folder, how) || found;
}

static void settle_scope(const char *scope, struct settlement how)
{
    char folder[PATH_MAX];
    struct stat about;
    bool emptied = false;
    DIR *listing = opendir(scope);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && path_join(folder, scope, entry->d_name, NULL) == ADANET_OK &&
            lstat(folder, &about) == 0 && S_ISDIR(about.st_mode) && settle_pair(folder, how))
            emptied |= rmdir(folder) == 0;
    }
    if (listing)
        closedir(listing);
    if (emptied)
        rmdir(scope);
}

/* Only an export's own layout is visited: other folders may hold exports of other runs. */
void event_folders_settle(const char *directory, const char *name, bool is_whole)
{
    static const char *const scopes[] = {"subnetwork", "ensemble", "generator"};
    struct settlement how = {name, is_whole};
    char scope[PATH_MAX];
    settle_pair(directory, how);
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (path_join(scope, directory, scopes[i], NULL) == ADANET_OK)
            settle_scope(scope, how);
}
