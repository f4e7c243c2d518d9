#include "results/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "ensemble/model/model.h"
#include "results/store.h"

#define LOCK_FILE_NAME "search.lock"

/* ---- The lock ---- */

static bool is_still_at(int descriptor, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* The lock belongs to the open file, not to the process, so it also parts two searches in one
 * program. It works over NFS. */
adanet_status run_lock_take(struct run_lock *lock, const char *run, adanet_error *err)
{
    lock->descriptor = -1;
    TRY(path_join(lock->path, run, LOCK_FILE_NAME, err));
    for (;;) {
        int descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return fail_errno(err, "write in", run);

        struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        adanet_status status = ADANET_OK;
        if (fcntl(descriptor, F_OFD_SETLK, &range) != 0) {
            status = errno == EAGAIN || errno == EACCES
                         ? fail(err, ADANET_ERR_BUSY,
                                "another search is running in %s; wait for it to end, or choose "
                                "another directory with --out",
                                run)
                         : fail_errno(err, "lock", lock->path);
        } else if (is_still_at(descriptor, lock->path)) { /* else its last holder just removed it */
            lock->descriptor = descriptor;
            return ADANET_OK;
        }
        close(descriptor);
        TRY(status);
    }
}

void run_lock_release(struct run_lock *lock)
{
    if (lock->descriptor < 0)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    lock->descriptor = -1;
}

bool run_is_locked(const char *run)
{
    char path[PATH_MAX];
    if (path_join(path, run, LOCK_FILE_NAME, NULL) != ADANET_OK)
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock range = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    bool locked = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

/* ---- File systems ---- */

bool file_system_is_remote(uint32_t type)
{
    static const uint32_t remote[] = {
        0x00006969, /* NFS */
        0x0000517b, /* SMB */
        0xfe534d42, /* SMB2 */
        0xff534d42, /* CIFS */
        0x01021997, /* 9P */
        0x65735546, /* FUSE: sshfs, GlusterFS, object stores */
        0x00c36400, /* Ceph */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0xaad7aaea, /* PanFS */
        0x5346414f, /* OpenAFS */
        0x6b414653, /* kAFS */
        0x73757245, /* Coda */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
        0x786f4256, /* VirtualBox shared folders */
    };
    for (size_t i = 0; i < COUNT_OF(remote); i++)
        if (type == remote[i])
            return true;
    return false;
}

bool directory_is_remote(const char *path)
{
    struct statfs file_system;
    return statfs(path, &file_system) != 0 || file_system_is_remote((uint32_t)file_system.f_type);
}

/* ---- A database and its journals ---- */

static const char *const journal_suffixes[] = {"-journal", "-wal", "-shm"};
enum { JOURNAL_COUNT = COUNT_OF(journal_suffixes), JOURNAL_PATH_SIZE = PATH_MAX + 16 };

static const char *journal_path(char out[JOURNAL_PATH_SIZE], const char *path, int journal)
{
    (void)snprintf(out, JOURNAL_PATH_SIZE, "%s%s", path, journal_suffixes[journal]);
    return out;
}

bool database_file_has_journals(const char *path)
{
    char journal[JOURNAL_PATH_SIZE];
    for (int i = 0; i < JOURNAL_COUNT; i++)
        if (path_exists(journal_path(journal, path, i)))
            return true;
    return false;
}

void database_file_remove_journals(const char *path)
{
    char journal[JOURNAL_PATH_SIZE];
    for (int i = 0; i < JOURNAL_COUNT; i++)
        unlink(journal_path(journal, path, i));
}

void database_file_remove(const char *path)
{
    database_file_remove_journals(path);
    unlink(path);
}

static adanet_status pour(int descriptor, const char *from, struct output *output,
                          adanet_error *err)
{
    char block[1 << 16];
    for (;;) {
        ssize_t size = read(descriptor, block, sizeof block);
        if (size == 0)
            return ADANET_OK;
        if (size > 0)
            TRY(output_write(output, block, (size_t)size, err));
        else if (errno != EINTR)
            return fail_errno(err, "read", from);
    }
}

adanet_status database_file_copy(const char *from, const char *to, adanet_error *err)
{
    int descriptor = open(from, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(err, "read", from);
    struct output output;
    adanet_status status = output_open(&output, to, err);
    if (status == ADANET_OK)
        status = output_close(&output, pour(descriptor, from, &output, err), err);
    close(descriptor);
    return status;
}

adanet_status database_file_copy_all(const char *from, const char *to, adanet_error *err)
{
    char source[JOURNAL_PATH_SIZE];
    char copy[JOURNAL_PATH_SIZE];
    for (int i = 0; i < JOURNAL_COUNT; i++)
        if (path_exists(journal_path(source, from, i)))
            TRY(database_file_copy(source, journal_path(copy, to, i), err));
    return database_file_copy(from, to, err);
}

/* ---- Outputs ---- */

static bool is_own_name(const char *name)
{
    return strncmp(name, STORE_FILE_NAME, strlen(STORE_FILE_NAME)) == 0 ||
           strcmp(name, MODEL_FILE_NAME) == 0 || strcmp(name, LOCK_FILE_NAME) == 0;
}

adanet_status run_protect(const char *run, const char *database, const char *path,
                          adanet_error *err)
{
    char model[PATH_MAX];
    TRY(path_join(model, run, MODEL_FILE_NAME, err));

    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        (void)snprintf(resolved, sizeof resolved, "%s", path);
    const char *slash = strrchr(resolved, '/');
    bool own_name = is_own_name(slash ? slash + 1 : resolved);
    if ((own_name && path_same_file(dirname(resolved), run)) || path_same_file(path, database) ||
        path_same_file(path, model))
        return fail(err, ADANET_ERR_USAGE,
                    "%s is one of the run's own files; choose another path for the output", path);
    return ADANET_OK;
}
