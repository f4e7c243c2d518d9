/* These definitions take the place of the C library's, for shared libraries too. They name their
 * parameters as they please, and leave syncing out: only a power cut would tell. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#undef _FORTIFY_SOURCE
#include "tests/faults/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static enum disk_fault armed;
static long doomed = NEVER, writes;
static bool failed_on_folder;

void disk_arm(enum disk_fault fault, long nth)
{
    armed = fault;
    doomed = nth;
    writes = 0;
    failed_on_folder = false;
}

bool disk_failed_on_folder(void)
{
    return failed_on_folder;
}

long disk_disarm(void)
{
    doomed = NEVER;
    return writes;
}

static bool strikes(void)
{
    long nth = writes++;
    if (nth < doomed || (nth > doomed && armed == DISK_FAILS_ONCE))
        return false;
    if (armed == DISK_KILLS)
        raise(SIGKILL);
    errno = armed == DISK_FILLS ? ENOSPC : EIO;
    return true;
}

static ssize_t put(long call, int descriptor, const void *bytes, size_t size, off64_t offset)
{
    if (writes != doomed || armed == DISK_FAILS_ONCE || size < 2)
        return strikes() ? -1 : syscall(call, descriptor, bytes, size, offset);
    ssize_t written = syscall(call, descriptor, bytes, size / 2, offset);
    strikes();
    return written;
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    return put(SYS_write, descriptor, bytes, size, 0);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    return put(SYS_pwrite64, descriptor, bytes, size, offset);
}

int fsync(int descriptor)
{
    struct stat about;
    bool is_folder = fstat(descriptor, &about) == 0 && S_ISDIR(about.st_mode);
    if (!strikes())
        return 0;
    failed_on_folder = is_folder;
    return -1;
}

int fdatasync(int descriptor)
{
    return fsync(descriptor);
}

int ftruncate64(int descriptor, off64_t size)
{
    return strikes() ? -1 : (int)syscall(SYS_ftruncate, descriptor, size);
}

int rename(const char *from, const char *to)
{
    return strikes() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && strikes() ? -1 : mkdirat(AT_FDCWD, path, mode);
}

int open64(const char *path, int flags, ...)
{
    if (!(flags & O_CREAT))
        return openat(AT_FDCWD, path, flags);
    va_list args;
    va_start(args, flags);
    mode_t mode = va_arg(args, mode_t);
    va_end(args);
    return access(path, F_OK) != 0 && strikes() ? -1 : openat(AT_FDCWD, path, flags, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
