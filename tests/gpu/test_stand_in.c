/* The stand-in catches what it claims to. Each test makes on purpose a mistake that the module
 * could make. */
#include <cublas_v2.h>
#include <math.h>
#include <nccl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu/kernels/kernels.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/gpu/stand_in/threads.h"
#include "tests/support/check.h"

#define assert_succeeds(call) assert_int_equal((call), 0)

enum { WORDS = 8, BYTES = WORDS * sizeof(float) };

/* Each of two devices has a stream, and memory that holds 1 to 8. Device 0 is current. */
static cudaStream_t streams[2];
static float *words[2];

static void put(void *to, const void *from, size_t size, cudaStream_t stream)
{
    assert_succeeds(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream));
    assert_succeeds(cudaStreamSynchronize(stream));
}

static float fetch(const float *from, cudaStream_t stream)
{
    float word = 0;
    assert_succeeds(cudaMemcpyAsync(&word, from, sizeof word, cudaMemcpyDeviceToHost, stream));
    assert_succeeds(cudaStreamSynchronize(stream));
    return word;
}

static int set_up(void **state)
{
    (void)state;
    for (int d = 1; d >= 0; d--) {
        assert_succeeds(cudaSetDevice(d));
        assert_succeeds(cudaStreamCreateWithFlags(&streams[d], cudaStreamNonBlocking));
        assert_succeeds(cudaMalloc((void **)&words[d], BYTES));
        put(words[d], (float[WORDS]){1, 2, 3, 4, 5, 6, 7, 8}, BYTES, streams[d]);
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (int d = 0; d < 2; d++) {
        assert_succeeds(cudaStreamDestroy(streams[d]));
        assert_succeeds(cudaFree(words[d]));
    }
    assert_int_equal(stand_in.alive, 0);
    return 0;
}

static void test_work_runs_only_when_waited_for(void **state)
{
    (void)state;
    float word = 10, fetched = 0;
    assert_succeeds(cudaMemcpyAsync(words[0], &word, 4, cudaMemcpyHostToDevice, streams[0]));
    assert_succeeds(cudaMemcpyAsync(&fetched, words[0], 4, cudaMemcpyDeviceToHost, streams[0]));
    word = 20;
    assert_near(fetched, 0, 0);

    /* Another stream sees nothing of it, unless it waits for an event. */
    cudaEvent_t event = NULL;
    assert_succeeds(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    assert_succeeds(cudaEventRecord(event, streams[0]));
    assert_succeeds(cudaMemcpyPeerAsync(words[1] + 1, 1, words[0], 0, 4, streams[1]));
    assert_near(fetch(words[1] + 1, streams[1]), 1, 0);
    assert_succeeds(cudaStreamWaitEvent(streams[1], event, 0));
    assert_succeeds(cudaMemcpyPeerAsync(words[1] + 1, 1, words[0], 0, 4, streams[1]));
    assert_near(fetch(words[1] + 1, streams[1]), 20, 0);
    assert_near(fetched, 20, 0);
    assert_succeeds(cudaEventDestroy(event));
}

/* ---- Memory ---- */

static bool faults(void (*action)(void))
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        action();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
    return status != 0;
}

/* Runs a kernel on device 0 that copies `count` words of `data` onto themselves. */
static void run_kernel(float *data, int count)
{
    struct staged {
        struct cursor cursor;
        struct part part;
        float *spaces[SPACE_SCRATCH + 1];
    } *staged = NULL;
    assert_succeeds(cudaMalloc((void **)&staged, sizeof *staged));
    struct staged host = {
        .cursor.call = {.spaces = staged->spaces, .row_count = 1},
        .part.op = {OP_MAP, count, .map.in.space = SPACE_SCRATCH,
                    .map.epilogue.out.space = SPACE_SCRATCH},
        .spaces[SPACE_SCRATCH] = data,
    };
    put(staged, &host, sizeof host, streams[0]);
    void *arguments[] = {&(void *){&staged->part}, &(int){1}, &staged};
    assert_succeeds(cudaLaunchKernel(gpu_kernels[KERNEL_ROWS], (dim3){1, 1, 1},
                                     (dim3){WARP_THREADS, 1, 1}, arguments, 0, streams[0]));
    assert_succeeds(cudaFree(staged));
}

static void kernel_stays_within(void)
{
    run_kernel(words[0], WORDS);
}

static void kernel_overruns(void)
{
    run_kernel(words[0], WORDS + 1);
}

static void kernel_reaches_another_device(void)
{
    run_kernel(words[1], 1);
}

static void host_reads(void)
{
    kernel_stays_within();
    (void)*(volatile float *)words[0];
}

static void host_writes(void)
{
    *(volatile float *)words[1] = 0;
}

static void test_stray_accesses_fault(void **state)
{
    (void)state;
    assert_false(faults(kernel_stays_within));
    assert_true(faults(kernel_overruns));
    assert_true(faults(kernel_reaches_another_device));
    assert_true(faults(host_reads));
    assert_true(faults(host_writes));
}

static void test_copies_are_checked(void **state)
{
    (void)state;
    float host[WORDS + 1] = {0};
    enum cudaMemcpyKind up = cudaMemcpyHostToDevice;
    assert_int_not_equal(cudaMemcpyAsync(words[0], host, BYTES + 4, up, streams[0]), 0);
    assert_int_not_equal(cudaMemcpyAsync(host, words[0], BYTES, up, streams[0]), 0);
    assert_int_not_equal(cudaMemcpyAsync(words[1], host, BYTES, up, streams[0]), 0);
    assert_int_not_equal(cudaMemcpyPeerAsync(words[1], 0, words[0], 1, BYTES, streams[0]), 0);
}

static void test_an_allocation_can_fail_and_starts_as_nan(void **state)
{
    (void)state;
    float *fresh = NULL, *refused = NULL;
    stand_in.failing_allocation = stand_in.allocations + 2;
    assert_succeeds(cudaMalloc((void **)&fresh, BYTES));
    assert_int_equal(cudaMalloc((void **)&refused, BYTES), cudaErrorMemoryAllocation);
    assert_int_equal(cudaMalloc((void **)&refused, 2000000000), cudaErrorMemoryAllocation);
    assert_true(isnan(fetch(fresh, streams[0])));
    assert_succeeds(cudaFree(fresh));
}

static void test_a_capture_runs_nothing_and_forbids_waiting(void **state)
{
    (void)state;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    void *refused = NULL;
    assert_succeeds(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeThreadLocal));
    assert_succeeds(cudaMemsetAsync(words[0], 0, BYTES, streams[0]));
    assert_int_equal(cudaStreamSynchronize(streams[0]), cudaErrorStreamCaptureUnsupported);
    assert_int_equal(cudaMalloc(&refused, BYTES), cudaErrorStreamCaptureUnsupported);
    assert_succeeds(cudaStreamEndCapture(streams[0], &graph));
    assert_succeeds(cudaGraphInstantiate(&executable, graph, 0));
    assert_near(fetch(words[0], streams[0]), 1, 0);
    assert_int_equal(cudaGraphLaunch(executable, streams[1]), cudaErrorInvalidResourceHandle);
    assert_succeeds(cudaGraphLaunch(executable, streams[0]));
    assert_near(fetch(words[0], streams[0]), 0, 0);
    assert_succeeds(cudaGraphExecDestroy(executable));
    assert_succeeds(cudaGraphDestroy(graph));
}

/* ---- Blocks ---- */

enum mistake { NO_MISTAKE, NO_BARRIER, NO_WARP_BARRIER, PARTED_BLOCK, PARTED_WARP };

static float warp_totals[2], totals[2 * WARP_SIZE];

/* Each thread adds up the numbers of all, and then takes that sum from its neighbour. */
static void add_numbers(const void *arguments)
{
    enum mistake mistake = *(const enum mistake *)arguments;
    unsigned thread = threadIdx.x;
    float x = (float)thread;
    for (int bit = 1; bit < WARP_SIZE && !(mistake == PARTED_WARP && thread == 5); bit *= 2)
        x += __shfl_xor_sync(UINT32_MAX, x, bit);
    warp_totals[thread / WARP_SIZE] = x;
    if (mistake != NO_BARRIER && !(mistake == PARTED_BLOCK && thread < WARP_SIZE))
        __syncthreads();
    totals[thread] = warp_totals[0] + warp_totals[1];
    if (mistake != NO_WARP_BARRIER)
        __syncwarp();
    totals[thread] = fmaxf(totals[thread ^ 1], 0);
}

static void test_a_missing_barrier_shows(void **state)
{
    (void)state;
    blockDim = (dim3){2 * WARP_SIZE, 1, 1};
    for (int i = PARTED_WARP; i >= NO_MISTAKE; i--) {
        enum mistake mistake = (enum mistake)i;
        memset(warp_totals, 0xff, sizeof warp_totals);
        memset(totals, 0xff, sizeof totals);
        assert_int_equal(block_run(add_numbers, &mistake), mistake < PARTED_BLOCK);
        assert_int_equal(totals[2 * WARP_SIZE - 1] == 63 * 32, mistake == NO_MISTAKE);
    }
}

static void compare_lanes(const void *arguments)
{
    (void)arguments;
    unsigned lane = threadIdx.x;
    bool is_right = __ballot_sync(UINT32_MAX, lane < 3) == 7;
    is_right &= __match_any_sync(UINT32_MAX, lane / 4) == 15U << lane / 4 * 4;
    is_right &= __shfl_up_sync(UINT32_MAX, lane + 0.5, 2) == (lane < 2 ? lane : lane - 2) + 0.5;
    totals[lane] = is_right;
}

static void test_lanes_vote_match_and_shuffle(void **state)
{
    (void)state;
    blockDim = (dim3){WARP_SIZE, 1, 1};
    assert_true(block_run(compare_lanes, NULL));
    for (int i = 0; i < WARP_SIZE; i++)
        assert_near(totals[i], 1, 0);
}

/* ---- Libraries ---- */

/* Words 6 and 7 = a matrix of 2 x 2 from word 0, times words 4 and 5. */
static cublasStatus_t multiply(cublasHandle_t handle, cublasOperation_t turn, int leading)
{
    float *w = words[0];
    return cublasSgemmStridedBatched(handle, turn, CUBLAS_OP_N, 2, 1, 2, &(float){1}, w, leading, 0,
                                     w + 4, 2, 0, &(float){0}, w + 6, 2, 0, 1);
}

static void test_products_are_column_major(void **state)
{
    (void)state;
    cublasHandle_t handle = NULL;
    assert_succeeds(cublasCreate(&handle));
    assert_succeeds(cublasSetStream(handle, streams[0]));
    assert_succeeds(multiply(handle, CUBLAS_OP_N, 2));
    assert_near(fetch(words[0] + 6, streams[0]), 1 * 5 + 3 * 6, 0);
    assert_succeeds(multiply(handle, CUBLAS_OP_T, 2));
    assert_near(fetch(words[0] + 6, streams[0]), 1 * 5 + 2 * 6, 0);

    assert_int_equal(multiply(handle, CUBLAS_OP_N, 1), CUBLAS_STATUS_INVALID_VALUE);
    assert_int_equal(multiply(handle, CUBLAS_OP_N, 7), CUBLAS_STATUS_INVALID_VALUE);
    assert_succeeds(cudaSetDevice(1));
    assert_int_equal(multiply(handle, CUBLAS_OP_N, 2), CUBLAS_STATUS_EXECUTION_FAILED);
    assert_succeeds(cudaSetDevice(0));
    assert_succeeds(cublasDestroy(handle));
}

static ncclResult_t reduce(const ncclComm_t *team, int rank)
{
    return ncclAllReduce(words[rank], words[rank], WORDS, ncclFloat, ncclSum, team[rank],
                         streams[rank]);
}

static void test_a_sum_that_would_hang_is_refused(void **state)
{
    (void)state;
    ncclComm_t team[2];
    assert_int_equal(ncclCommInitAll(team, 2, (int[]){1, 1}), ncclInvalidUsage);
    assert_succeeds(ncclCommInitAll(team, 2, (int[]){0, 1}));
    assert_int_equal(reduce(team, 0), ncclInvalidUsage);
    for (int joining = 1; joining <= 2; joining++) {
        assert_succeeds(ncclGroupStart());
        for (int rank = 0; rank < joining; rank++)
            assert_succeeds(reduce(team, rank));
        assert_int_equal(ncclGroupEnd(), joining == 2 ? ncclSuccess : ncclInvalidUsage);
    }
    assert_near(fetch(words[1] + 2, streams[1]), 6, 0);
    for (int rank = 0; rank < 2; rank++)
        assert_succeeds(ncclCommDestroy(team[rank]));
}

#define ON_TWO_DEVICES(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_TWO_DEVICES(test_work_runs_only_when_waited_for),
        ON_TWO_DEVICES(test_stray_accesses_fault),
        ON_TWO_DEVICES(test_copies_are_checked),
        ON_TWO_DEVICES(test_an_allocation_can_fail_and_starts_as_nan),
        ON_TWO_DEVICES(test_a_capture_runs_nothing_and_forbids_waiting),
        cmocka_unit_test(test_a_missing_barrier_shows),
        cmocka_unit_test(test_lanes_vote_match_and_shuffle),
        ON_TWO_DEVICES(test_products_are_column_major),
        ON_TWO_DEVICES(test_a_sum_that_would_hang_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
