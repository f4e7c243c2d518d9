/* Limits are read from made-up trees of the kernel's files. */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "adanet/base/system/cgroup.h"
#include "tests/support/check.h"

/* Writes a scratch file, and the folders above it. */
static void put(const char *name, const char *contents)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        mkdir(scratch_path("%.*s", (int)(slash - name), name), 0700);
    scratch_file(name, contents);
}

static void expect(const char *tree, double cores, double bytes)
{
    struct cgroup_limits limits = cgroup_limits(scratch_path("%s", tree));
    if (limits.cores != cores || limits.bytes != bytes)
        fail_msg("%s allows %g cores and %g bytes", tree, limits.cores, limits.bytes);
}

static void test_version_2_takes_the_tightest_of_the_ancestors(void **state)
{
    (void)state;
    put("v2/proc/self/cgroup", "0::/jobs/7/step\n");
    put("v2/proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                  "30 20 0:26 / /groups rw shared:4 - cgroup2 cgroup2 rw\n");
    put("v2/groups/jobs/7/step/memory.max", "max\n");
    put("v2/groups/jobs/7/step/cpu.max", "max 100000\n");
    put("v2/groups/jobs/8/memory.max", "1\n");
    expect("v2", INFINITY, INFINITY);
    put("v2/groups/jobs/memory.max", "9000\n");
    put("v2/groups/jobs/7/cpu.max", "250000 100000\n");
    expect("v2", 2.5, 9000);
    put("v2/groups/jobs/7/step/memory.high", "4000\n");
    put("v2/groups/cpu.max", "50000 100000\n");
    expect("v2", 0.5, 4000);
}

static void test_version_1_has_a_group_for_each_controller(void **state)
{
    (void)state;
    put("v1/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n3:memory:/c/d:e\n0::/other\n");
    put("v1/proc/self/mountinfo", "31 20 0:27 / /c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n"
                                  "32 20 0:28 / /memory rw - cgroup cgroup rw,memory\n");
    put("v1/c pu/a/b/cpu.cfs_quota_us", "-1\n");
    put("v1/c pu/a/b/cpu.cfs_period_us", "100000\n");
    put("v1/c pu/a/cpu.cfs_quota_us", "150000\n");
    put("v1/c pu/a/cpu.cfs_period_us", "50000\n");
    put("v1/c pu/other/cpu.cfs_quota_us", "1\n");
    put("v1/c pu/other/cpu.cfs_period_us", "50000\n");
    put("v1/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("v1/memory/c/d:e/memory.limit_in_bytes", "7000\n");
    put("v1/memory/a/memory.limit_in_bytes", "1\n");
    expect("v1", 3, 7000);
}

static void test_a_container_sees_only_its_own_part(void **state)
{
    (void)state;
    put("box/proc/self/cgroup", "3:memory:/docker/abc/worker\n");
    put("box/proc/self/mountinfo", "32 20 0:28 /docker/abc /memory ro - cgroup cgroup rw,memory\n"
                                   "33 20 0:28 /docker/ab /beside ro - cgroup cgroup rw,memory\n");
    put("box/beside/memory.limit_in_bytes", "1\n");
    put("box/memory/memory.limit_in_bytes", "8000\n");
    expect("box", INFINITY, 8000);
    put("box/memory/worker/memory.limit_in_bytes", "2000\n");
    expect("box", INFINITY, 2000);
    expect("nothing", INFINITY, INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_version_2_takes_the_tightest_of_the_ancestors),
        cmocka_unit_test(test_version_1_has_a_group_for_each_controller),
        cmocka_unit_test(test_a_container_sees_only_its_own_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
