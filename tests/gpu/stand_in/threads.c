/* A block's threads are fibers. Each runs until it has to wait, and a warp runs on until it needs
 * the other warps, so a missing barrier shows. The last ones go first.
 *
 * This file is built without the sanitizers, which so never see a jump between stacks. */
#include "tests/gpu/stand_in/threads.h"

#include <stdlib.h>
#include <ucontext.h>

/* swapcontext() makes a system call, which would take most of the tests' time. */
#if defined(__x86_64__) || !defined(__clang__)
#define HAVE_QUICK_JUMPS 1
#else
#define HAVE_QUICK_JUMPS 0
#endif

/* The odd size spreads the stacks' tops over the cache. */
enum { STACK_BYTES = (128 << 10) + 448 };

struct context {
    void *jump[5];
    ucontext_t *full; /* NULL once `jump` will do */
};

enum wait { WAIT_NONE, WAIT_WARP, WAIT_BLOCK, WAIT_ASTRAY };

struct stop {
    enum wait wait;
    int line;
};

struct fiber {
    struct context context;
    struct stop stop;
    bool is_made; /* it waits for a thread, or is running one */
};

dim3 gridDim, blockDim, blockIdx, threadIdx;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for a section's ends */
extern char __start_stand_in_shared[], __stop_stand_in_shared[];

static struct fiber fibers[MOST_THREADS];
static ucontext_t full_contexts[MOST_THREADS + 1];
static struct context scheduler = {.full = &full_contexts[MOST_THREADS]};
static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];

static void (*run_thread)(const void *arguments);
static const void *thread_arguments;
static uint64_t offers[WARP_SIZE], last_offers[WARP_SIZE];

/* ---- Fibers ---- */

#if HAVE_QUICK_JUMPS
static __attribute__((noinline)) void resume(struct context *to)
{
    if (to->full)
        setcontext(to->full);
    __builtin_longjmp(to->jump, 1);
}

static __attribute__((noinline)) void pass_on(struct context *from, struct context *to)
{
    from->full = NULL;
    if (!__builtin_setjmp(from->jump))
        resume(to);
}
#else
static void pass_on(struct context *from, struct context *to)
{
    swapcontext(from->full, to->full);
}
#endif

/* Hands over to the next lane, or after the last to the scheduler. */
static void stop_at(enum wait wait, int line)
{
    struct fiber *own = &fibers[threadIdx.x];
    own->stop = (struct stop){wait, line};
    bool is_last = threadIdx.x % WARP_SIZE == 0;
    pass_on(&own->context, is_last ? &scheduler : &fibers[--threadIdx.x].context);
}

static void serve(void)
{
    for (;;) {
        run_thread(thread_arguments);
        stop_at(WAIT_NONE, 0);
    }
}

static __attribute__((noinline)) void make_fiber(unsigned index)
{
    ucontext_t *context = &full_contexts[index];
    if (getcontext(context) != 0)
        abort();
    context->uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_BYTES};
    makecontext(context, serve, 0);
    fibers[index] = (struct fiber){.context.full = context, .is_made = true};
}

/* ---- Meetings ---- */

void block_meet(int line)
{
    stop_at(WAIT_BLOCK, line);
}

const uint64_t *warp_meet(unsigned mask, uint64_t offer, int line)
{
    offers[threadIdx.x % WARP_SIZE] = offer;
    stop_at(mask == UINT32_MAX ? WAIT_WARP : WAIT_ASTRAY, line);
    return last_offers;
}

/* Where every `step`th thread of those has stopped, if it is one place. */
static enum wait common_wait(unsigned first, unsigned count, unsigned step)
{
    struct stop stop = fibers[first].stop;
    for (unsigned i = first; i < first + count; i += step)
        if (fibers[i].stop.wait != stop.wait || fibers[i].stop.line != stop.line)
            return WAIT_ASTRAY;
    return stop.wait;
}

static bool warp_run(unsigned first)
{
    enum wait wait = WAIT_WARP;
    while (wait == WAIT_WARP) {
        memcpy(last_offers, offers, sizeof offers);
        threadIdx.x = first + WARP_SIZE - 1;
        pass_on(&scheduler, &fibers[threadIdx.x].context);
        wait = common_wait(first, WARP_SIZE, 1);
    }
    return wait != WAIT_ASTRAY;
}

bool block_run(void (*thread)(const void *arguments), const void *arguments)
{
    run_thread = thread;
    thread_arguments = arguments;
    memset(__start_stand_in_shared, 0xff,
           (size_t)(__stop_stand_in_shared - __start_stand_in_shared));
    for (unsigned i = 0; i < blockDim.x; i++)
        if (!fibers[i].is_made)
            make_fiber(i);

    enum wait wait = WAIT_BLOCK;
    while (wait == WAIT_BLOCK) {
        bool is_sound = true;
        for (unsigned end = blockDim.x; is_sound && end > 0; end -= WARP_SIZE)
            is_sound = warp_run(end - WARP_SIZE);
        wait = is_sound ? common_wait(0, blockDim.x, WARP_SIZE) : WAIT_ASTRAY;
    }
    if (wait == WAIT_ASTRAY)
        memset(fibers, 0, sizeof fibers);
    return wait == WAIT_NONE;
}
