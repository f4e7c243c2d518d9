#include "adanet/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/memory.h"

static adanet_status read_all(int descriptor, const char *path, struct buffer *out,
                              adanet_error *err)
{
    struct stat about;
    size_t expected = fstat(descriptor, &about) == 0 ? (size_t)about.st_size : 0;
    for (;;) {
        if (!RESERVE(out->data, out->capacity, out->size + expected + 4096))
            return fail(err, ADANET_ERR_NOMEM, "cannot read %s: out of memory", path);
        ssize_t got = read(descriptor, out->data + out->size, out->capacity - out->size - 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "read", path);
        out->size += (size_t)got;
        out->data[out->size] = '\0';
        if (got == 0)
            return ADANET_OK;
        expected = 0;
    }
}

adanet_status file_read(const char *path, struct buffer *out, adanet_error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(err, "open", path);
    adanet_status status = read_all(descriptor, path, out, err);
    close(descriptor);
    return status;
}

size_t file_read_start(const char *path, void *out, size_t size)
{
    /* Even to open a named pipe would let its writer go on, and lose what that writes. */
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return 0;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t got = pread(descriptor, out, size, 0);
    close(descriptor);
    return got < 0 ? 0 : (size_t)got;
}

adanet_status path_copy(char out[PATH_MAX], const char *path, adanet_error *err)
{
    if (snprintf(out, PATH_MAX, "%s", path) >= PATH_MAX)
        return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", path);
    return ADANET_OK;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(char out[PATH_MAX], const char *path)
{
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    (void)snprintf(out, PATH_MAX, "%s", dirname(copy));
    return out;
}

int path_descriptor(const char *path)
{
    char folder[PATH_MAX], *end;
    long number = strtol(path_name(path), &end, 10);
    bool numbered = end != path_name(path) && !*end && number >= 0 && number <= INT_MAX;
    return numbered && path_same_file(path_folder(folder, path), "/dev/fd") ? (int)number : -1;
}

adanet_status path_follow(char out[PATH_MAX], const char *path, adanet_error *err)
{
    enum { MAX_LINKS = 40 }; /* as in Linux */
    TRY(path_copy(out, path, err));
    for (int links = 0; links <= MAX_LINKS; links++) {
        char target[PATH_MAX], folder[PATH_MAX];
        ssize_t length = path_descriptor(out) < 0 ? readlink(out, target, sizeof target - 1) : -1;
        if (length < 0)
            return ADANET_OK;
        target[length] = '\0';
        TRY(path_join(out, target[0] == '/' ? "" : path_folder(folder, out), target, err));
    }
    errno = ELOOP;
    return fail_errno(err, "write", path);
}

adanet_status path_join(char out[PATH_MAX], const char *directory, const char *name,
                        adanet_error *err)
{
    size_t length = strlen(directory);
    const char *slash = length == 0 || directory[length - 1] == '/' ? "" : "/";
    if (snprintf(out, PATH_MAX, "%s%s%s", directory, slash, name) >= PATH_MAX)
        return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", directory);
    return ADANET_OK;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_directory(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_sync(const char *path)
{
    char folder[PATH_MAX];
    int descriptor = open(path_folder(folder, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES; /* a folder may be written, yet not read */
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return synced;
}

adanet_status directory_make(const char *path, adanet_error *err)
{
    char part[PATH_MAX];
    TRY(path_copy(part, path, err));
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        part[end] = '\0';
        bool made = mkdir(part, 0777) == 0;
        int code = errno;
        if (!made && !path_is_directory(part)) {
            errno = code == EEXIST ? ENOTDIR : code;
            return fail_errno(err, "make the directory", path);
        }
        if (made && !path_sync(part))
            return fail_errno(err, "make the directory", path);
        part[end] = path[end];
    }
    return ADANET_OK;
}

adanet_status directory_make_temporary(char out[PATH_MAX], adanet_error *err)
{
    const char *folder = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    *out = '\0';
    TRY(path_join(path, folder && *folder ? folder : P_tmpdir, "adanet-XXXXXX", err));
    return mkdtemp(path) ? path_copy(out, path, err) : fail_errno(err, "make", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void directory_remove_temporary(char path[PATH_MAX])
{
    if (*path)
        (void)nftw(path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    *path = '\0';
}
