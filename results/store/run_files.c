#include "results/store/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_TEXT_SIZE = 64 };

bool run_lock_holds(const struct run_lock *lock)
{
    struct stat held, named;
    return fstat(lock->descriptor, &held) == 0 && stat(lock->path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* The lock belongs to the open file, not to the process, so it also parts two searches in one
 * program. It works over NFS. */
adanet_status run_lock_take(struct run_lock *lock, const char *run, adanet_error *err)
{
    lock->descriptor = -1;
    TRY(path_join(lock->path, run, LOCK_FILE_NAME, err));
    for (;;) {
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (lock->descriptor < 0)
            return fail_errno(err, "write in", run);

        struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        adanet_status status = ADANET_OK;
        if (fcntl(lock->descriptor, F_OFD_SETLK, &range) != 0) {
            status = errno == EAGAIN || errno == EACCES
                         ? fail(err, ADANET_ERR_BUSY,
                                "another search is running in %s; wait for it to end, or choose "
                                "another directory with `run`",
                                run)
                         : fail_errno(err, "lock", lock->path);
        } else if (run_lock_holds(lock)) { /* else its last holder just removed it */
            return ADANET_OK;
        }
        close(lock->descriptor);
        lock->descriptor = -1;
        TRY(status);
    }
}

void run_lock_count(struct run_lock *lock, int64_t commits)
{
    char text[LOCK_TEXT_SIZE];
    int length = snprintf(text, sizeof text, LOCK_MARK "%-19" PRId64 "\n", commits);
    if (commits == 0 || pwrite(lock->descriptor, text, (size_t)length, 0) != length)
        (void)!ftruncate(lock->descriptor, 0);
}

void run_lock_release(struct run_lock *lock, bool keep_count)
{
    if (lock->descriptor < 0)
        return;
    if (run_lock_holds(lock) && !(keep_count && lseek(lock->descriptor, 0, SEEK_END) > 0))
        unlink(lock->path);
    /* Closing alone would leave the lock to any process that was forked meanwhile. */
    (void)fcntl(lock->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock->descriptor);
    lock->descriptor = -1;
}

bool run_is_locked(const char *run)
{
    char path[PATH_MAX];
    if (path_join(path, run, LOCK_FILE_NAME, NULL) != ADANET_OK)
        return false;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock range = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    bool locked = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

int64_t run_commit_count(const char *run)
{
    char path[PATH_MAX], text[LOCK_TEXT_SIZE] = "";
    if (path_join(path, run, LOCK_FILE_NAME, NULL) == ADANET_OK)
        file_read_start(path, text, sizeof text - 1);
    size_t length = strlen(LOCK_MARK);
    return strncmp(text, LOCK_MARK, length) == 0 ? strtoll(text + length, NULL, 10) : 0;
}
