#include "cli/loading.h"

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

/* As it loads, before main(), OpenBLAS starts a thread for each core that it sees, and they spin.
 * The library never gives them work. Its environment variable cannot be set early enough, so the
 * process confines itself to one core until its libraries have loaded. */
static cpu_set_t all_cores;
static bool confined;

static void confine_to_one_core(void)
{
    int core = sched_getcpu();
    if (core < 0 || core >= CPU_SETSIZE || sched_getaffinity(0, sizeof all_cores, &all_cores) != 0)
        return;
    cpu_set_t one_core = {0};
    CPU_SET(core, &one_core);
    confined = sched_setaffinity(0, sizeof one_core, &one_core) == 0;
}

/* OpenBLAS 0.3.29 also maps 128 MB as it loads, and where there is no room it tries for ever. */
enum { AMPLE_ADDRESS_SPACE = 512 << 20 };
static bool watched;

static void on_stuck_loading(int number)
{
    (void)number;
    static const char message[] = "adanet: error: OpenBLAS has too little address space to load\n"
                                  "raise the limit that `ulimit -v` shows\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void watch_loading(void)
{
    struct rlimit limit;
    watched = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < AMPLE_ADDRESS_SPACE;
    if (!watched)
        return;
    signal(SIGPROF, on_stuck_loading);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = 1}, NULL);
}

static void prepare_for_openblas(void)
{
    confine_to_one_core();
    watch_loading();
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(void) = prepare_for_openblas;

void loading_end(void)
{
    if (confined)
        sched_setaffinity(0, sizeof all_cores, &all_cores);
    if (watched)
        setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}
