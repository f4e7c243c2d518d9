#include "adanet/base/system/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line of /proc/self/mountinfo. */
struct mount {
    char group[1024]; /* the one that is seen at `place`; a container sees no higher */
    char place[1024];
    char type[32], options[256];
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* A file holds "amount" or "amount period"; "max" and -1 mean no limit. */
static double read_limit(const char *folder, const char *name)
{
    char text[64], *rest;
    FILE *file = open_in(folder, name);
    if (!file)
        return INFINITY;
    if (!fgets(text, sizeof text, file))
        text[0] = '\0';
    (void)fclose(file);
    long long amount = strtoll(text, &rest, 10), period = strtoll(rest, NULL, 10);
    return amount > 0 ? (double)amount / (period > 0 ? (double)period : 1) : INFINITY;
}

/* A group has only the files of its own version and controllers. */
static void apply_group(const char *folder, struct cgroup_limits *limits)
{
    double period = read_limit(folder, "cpu.cfs_period_us");
    if (isfinite(period))
        limits->cores = fmin(limits->cores, read_limit(folder, "cpu.cfs_quota_us") / period);
    limits->cores = fmin(limits->cores, read_limit(folder, "cpu.max"));
    limits->bytes = fmin(limits->bytes, read_limit(folder, "memory.limit_in_bytes"));
    limits->bytes = fmin(limits->bytes, read_limit(folder, "memory.max"));
    /* Past this a process lives on, but at a crawl. */
    limits->bytes = fmin(limits->bytes, read_limit(folder, "memory.high"));
}

static void apply_ancestry(const char *root, const struct mount *mount, const char *group,
                           struct cgroup_limits *limits)
{
    size_t hidden = strcmp(mount->group, "/") == 0 ? 0 : strlen(mount->group);
    if (strncmp(group, mount->group, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
        return;
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s%s%s/", root, mount->place, group + hidden);
    while (strlen(folder) > strlen(root) + strlen(mount->place)) {
        *strrchr(folder, '/') = '\0';
        apply_group(folder, limits);
    }
}

/* Blanks and backslashes are written as \ooo. */
static void unescape(char *text)
{
    for (; (text = strchr(text, '\\')) && strspn(text + 1, "01234567") >= 3; text++) {
        *text = (char)((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0'));
        memmove(text + 1, text + 4, strlen(text + 4) + 1);
    }
}

static bool read_mount(const char *line, struct mount *mount)
{
    const char *tail = strstr(line, " - cgroup");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", mount->group, mount->place) != 2 ||
        sscanf(tail, " - %31s %*s %255s", mount->type, mount->options) != 2)
        return false;
    unescape(mount->group);
    unescape(mount->place);
    return true;
}

static bool lists(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at += length) {
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    }
    return false;
}

/* Version 2 has one hierarchy, and names no controllers. */
static bool mount_serves(const struct mount *mount, const char *controllers)
{
    if (strcmp(mount->type, "cgroup2") == 0)
        return !*controllers;
    return (lists(controllers, "cpu") && lists(mount->options, "cpu")) ||
           (lists(controllers, "memory") && lists(mount->options, "memory"));
}

/* Each line of `groups` is "number:controllers:group". */
static void apply_mount(const char *root, const struct mount *mount, FILE *groups,
                        struct cgroup_limits *limits)
{
    char line[PATH_MAX];
    for ((void)fseek(groups, 0, SEEK_SET); fgets(line, sizeof line, groups);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && mount_serves(mount, controllers))
            apply_ancestry(root, mount, group, limits);
    }
}

struct cgroup_limits cgroup_limits(const char *root)
{
    struct cgroup_limits limits = {INFINITY, INFINITY};
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return limits;
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    char line[PATH_MAX];
    struct mount mount;
    while (mounts && fgets(line, sizeof line, mounts)) {
        if (read_mount(line, &mount))
            apply_mount(root, &mount, groups, &limits);
    }
    if (mounts)
        (void)fclose(mounts);
    (void)fclose(groups);
    return limits;
}
