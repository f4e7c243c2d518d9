/* What a container or a batch system allows this process. */
#pragma once

/* Infinity is no limit. */
struct cgroup_limits {
    double cores, bytes;
};

/* The tightest limits of this process's cgroups and their ancestors, in versions 1 and 2. `root`
 * goes before every path that is read; "" gives the system's own files. */
struct cgroup_limits cgroup_limits(const char *root);
