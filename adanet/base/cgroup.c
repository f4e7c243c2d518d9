#include "adanet/base/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

static bool read_small_file(const char *path, char *text, size_t room)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, text, room - 1);
    close(descriptor);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* A file holds "amount" or "amount period"; "max" and -1 mean no limit. */
static double read_limit(const char *directory, const char *name)
{
    char path[PATH_MAX], text[64], *rest;
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    if (!read_small_file(path, text, sizeof text))
        return INFINITY;
    long long amount = strtoll(text, &rest, 10), period = strtoll(rest, NULL, 10);
    if (amount <= 0)
        return INFINITY;
    return (double)amount / (period > 0 ? (double)period : 1);
}

/* Version 2 has one hierarchy, in which any ancestor may set the limit. */
static double unified_limit(const char *name)
{
    char groups[PATH_MAX], directory[PATH_MAX];
    if (!read_small_file("/proc/self/cgroup", groups, sizeof groups))
        return INFINITY;
    const char *own = strstr(groups, "0::/");
    if (!own)
        return INFINITY;
    own += strlen("0::");
    (void)snprintf(directory, sizeof directory, CGROUP_ROOT "%.*s/", (int)strcspn(own, "\n"), own);

    double limit = INFINITY;
    while (strlen(directory) > strlen(CGROUP_ROOT)) {
        *strrchr(directory, '/') = '\0';
        limit = fmin(limit, read_limit(directory, name));
    }
    return limit;
}

double cgroup_cpu_limit(void)
{
    double quota = read_limit(CGROUP_ROOT "/cpu", "cpu.cfs_quota_us");
    double period = read_limit(CGROUP_ROOT "/cpu", "cpu.cfs_period_us");
    return fmin(unified_limit("cpu.max"), isfinite(period) ? quota / period : INFINITY);
}

double cgroup_memory_limit(void)
{
    return fmin(unified_limit("memory.max"),
                read_limit(CGROUP_ROOT "/memory", "memory.limit_in_bytes"));
}
