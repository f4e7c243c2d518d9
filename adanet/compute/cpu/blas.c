/* Products by OpenBLAS, for CPUs that our own kernels do not cover. It is loaded only for those, as
 * it takes threads and address space from any process that holds it. */
#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

#include "adanet/compute/cpu/cpu.h"

#define LIBRARY_NAME "libopenblas.so.0"

/* What OpenBLAS maps as it loads, and again for each thread that calls it. */
#define BUFFER_BYTES ((size_t)129 << 20)

static struct {
    adanet_error failure; /* if there is no sgemm */
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(openblas_set_num_threads) *set_threads;
    __typeof__(openblas_get_config) *config, *core;
    void (*set_openmp_threads)(int); /* only in the OpenMP build */
} blas;

/* OpenBLAS starts a spinning thread for each core that it sees as it loads, so it is shown one. */
static void *open_on_one_core(void)
{
    cpu_set_t all, one = {0};
    CPU_SET(sched_getcpu(), &one);
    bool confined =
        sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_LOCAL);
    if (confined)
        sched_setaffinity(0, sizeof all, &all);
    return library;
}

static void load(void)
{
    void *library = open_on_one_core();
    if (!library) {
        error_write(&blas.failure, "%s", dlerror());
        return;
    }
    blas.sgemm = dlsym(library, "cblas_sgemm");
    blas.set_threads = dlsym(library, "openblas_set_num_threads");
    blas.config = dlsym(library, "openblas_get_config");
    blas.core = dlsym(library, "openblas_get_corename");
    blas.set_openmp_threads = dlsym(library, "omp_set_num_threads");
    if (!blas.sgemm)
        error_write(&blas.failure, LIBRARY_NAME " was built without its C interface");
}

adanet_status blas_load(int threads, adanet_error *err)
{
    /* Where OpenBLAS finds no room for a buffer, it tries for ever. */
    size_t bytes = (size_t)(threads + 2) * BUFFER_BYTES;
    void *room = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return fail(err, ADANET_ERR_NOMEM,
                    "OpenBLAS needs %zu MB of address space\nraise the limit that `ulimit -v` "
                    "shows, or use fewer `threads`, or set ADANET_ISA=plain",
                    bytes >> 20);
    munmap(room, bytes);

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!blas.sgemm)
        return fail(err, ADANET_ERR_USAGE,
                    "cannot load OpenBLAS: %.400s\ninstall it, or set ADANET_ISA=plain",
                    blas.failure.message);
    return ADANET_OK;
}

void blas_describe(cJSON *object)
{
    adanet_error words;
    if (blas_load(0, &words) == ADANET_OK) {
        char version[32] = "";
        (void)sscanf(blas.config(), "OpenBLAS %31s", version);
        error_write(&words, "OpenBLAS %s, %s kernels", version, blas.core());
    }
    json_add_text(object, "blas", words.message);
}

/* The output may be an operand of its own epilogue, so sums pass through a block on the stack. */
enum { BLOCK_ROWS = 128, BLOCK_COLUMNS = 128 };

static void product(const struct op *op, const struct op_call *call)
{
    const struct product_op *operands = &op->product;
    struct factors f = factors_at(call, op);
    struct epilogue_view bound = epilogue_at(call, &operands->epilogue);
    float sums[BLOCK_ROWS * BLOCK_COLUMNS];
    if (blas.set_openmp_threads) /* OpenMP keeps a count for each calling thread */
        blas.set_openmp_threads(1);
    for (int i = 0; i < f.rows; i += BLOCK_ROWS) {
        for (int j = 0; j < f.columns; j += BLOCK_COLUMNS) {
            struct rectangle block = {i, MIN(BLOCK_ROWS, f.rows - i), j,
                                      MIN(BLOCK_COLUMNS, f.columns - j)};
            blas.sgemm(CblasRowMajor, operands->form == PRODUCT_ATB ? CblasTrans : CblasNoTrans,
                       operands->form == PRODUCT_ABT ? CblasTrans : CblasNoTrans, block.rows,
                       block.columns, f.depth, 1, f.a + i * f.a_row, (blasint)operands->a.stride,
                       f.b + j * f.b_column, (blasint)operands->b.stride, 0, sums, BLOCK_COLUMNS);
            plain_epilogue(&bound, (struct matrix){sums, BLOCK_COLUMNS}, block);
        }
    }
}

void install_blas(struct kernels *kernels)
{
    /* Our threads each run a network, and OpenBLAS's own would queue them on one lock. */
    blas.set_threads(1);
    kernels->run[OP_PRODUCT] = product;
}
