/* What a container allows this process. */
#pragma once

/* The tightest limit of this process's cgroup and its ancestors, or infinity. */
double cgroup_cpu_limit(void); /* in cores */
double cgroup_memory_limit(void);
