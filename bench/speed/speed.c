/* Times training steps and predictions against the core's multiply-add peak.
 *
 * Usage: speed [--list | peak | WORKLOAD...]
 * "peak" prints only one core's GFLOP/s. ADANET_ISA picks the kernels, and with them the
 * precision. The peak is always float32's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/speed/peak.h"
#include "bench/speed/workload.h"

#define JSON(...) #__VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments become JSON */
/* clang-format off */
#define PLAIN(width, rate) JSON({ \
    "inputs": [{"type": "numeric", "squash": false}], "hidden_units": [width, width, width], \
    "activation": "relu", "dropout": rate, "optimizer": "adam", "batch_size": 256})

#define SEARCHED(units, batch, ...) JSON({ \
    "inputs": [{"type": "numeric"}, {"type": "indicator", "max_levels": 16}, \
               {"type": "embedding", "min_levels": 17}, __VA_ARGS__], \
    "input_gain": true, "hidden_units": units, "activation": "silu", "dropout": 0.1, \
    "optimizer": {"name": "adamw", "weight_decay": 0.05}, "weight_averaging": 0.1, \
    "batch_size": batch})
#define DEEP [128, 128, 128]
#define SHALLOW [64, 64]
#define SMALL SEARCHED(SHALLOW, 256, {"type": "piecewise", "bins": 128, "units": 4})
#define BINS(batch) SEARCHED(DEEP, batch, {"type": "piecewise", "bins": 128, "units": 8})
#define WAVES(batch) SEARCHED(DEEP, batch, {"type": "periodic", "frequencies": 8, "units": 4})

#define GROUP(width) JSON( \
    {"type": "conv", "units": width, "bias": false}, {"type": "pool"}, \
    {"type": "batch_norm", "activation": "silu"}, {"type": "conv", "units": width, "bias": false}, \
    {"type": "batch_norm", "activation": "silu"},)
#define CONV \
    JSON({"optimizer": "adamw", "batch_size": 96, \
          "layers": [{"type": "image", "shift": 2, "flip": true},) \
    GROUP(32) GROUP(64) GROUP(128) JSON({"type": "global_pool", "method": "max"}]})

static const struct workload workloads[] = {
    {"3x256",            64, 0, 10, PLAIN(256, 0.1), 0,  0,    1},
    {"3x128",            64, 0, 10, PLAIN(128, 0.1), 0,  0,    1},
    {"3x64",             64, 0, 10, PLAIN(64, 0.1),  0,  0,    1},
    {"3x256-no-dropout", 64, 0, 10, PLAIN(256, 0),   0,  0,    1},
    {"3x128-no-dropout", 64, 0, 10, PLAIN(128, 0),   0,  0,    1},
    {"3x64-no-dropout",  64, 0, 10, PLAIN(64, 0),    0,  0,    1},
    {"3x512",            64, 0, 10, PLAIN(512, 0.1), 0,  0,    1},
    {"3x512-2-threads",  64, 0, 10, PLAIN(512, 0.1), 0,  0,    2},
    {"bins-256",         6,  8, 2,  BINS(256),       0,  0,    1},
    {"bins-64",          16, 0, 26, BINS(64),        0,  0,    1},
    {"bins-small",       6,  8, 2,  SMALL,           0,  0,    1},
    {"periodic-256",     16, 0, 26, WAVES(256),      0,  0,    1},
    {"periodic-64",      6,  8, 2,  WAVES(64),       0,  0,    1},
    {"conv",             0,  0, 10, CONV,            0,  0,    1},
    {"conv-2-threads",   0,  0, 10, CONV,            0,  0,    2},
    {"predict-1",        6,  8, 2,  BINS(256),       20, 1,    1},
    {"predict-512",      6,  8, 2,  BINS(256),       20, 512,  1},
};
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

enum { ROUNDS = 61, BURN_ROUNDS = 200000 };
#define FLOPS_PER_ROUND 3e8

/* One thread is timed by its own clock, which other programs disturb least. */
static double seconds(int threads)
{
    struct timespec now;
    clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS])
{
    qsort(values, ROUNDS, sizeof *values, compare_doubles);
    return values[ROUNDS / 2];
}

static double burst_rate(double (*burn)(long))
{
    double start = seconds(1);
    double flops = burn(BURN_ROUNDS);
    return flops / (seconds(1) - start);
}

static void print_peak(double (*burn)(long))
{
    double peaks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        peaks[round] = burst_rate(burn);
    printf("%.1f\n", median(peaks) / 1e9);
}

/* The clock speed drifts, so bursts of the peak and of the work take turns. */
static adanet_status measure(const struct workload *workload, struct rig *rig, double (*burn)(long),
                             adanet_error *err)
{
    double flops = rig_flops(rig);
    int count = MAX(workload->networks || flops > 4 * FLOPS_PER_ROUND ? 1 : 4,
                    (int)(FLOPS_PER_ROUND / flops));
    double peaks[ROUNDS];
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        peaks[round] = burst_rate(burn);
        double start = seconds(workload->threads);
        TRY(rig_run(rig, count, err));
        times[round] = (seconds(workload->threads) - start) / count;
    }
    double peak = median(peaks) * workload->threads;
    double time = median(times);
    printf("%-18s %12.1f %9.1f %9.1f %7.1f%%\n", workload->name, time * 1e6, flops / time / 1e9,
           peak / 1e9, 100 * flops / time / peak);
    return ADANET_OK;
}

static adanet_status run(const char *name, double (*burn)(long), adanet_error *err)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (strcmp(name, workloads[i].name) != 0)
            continue;
        struct rig *rig = NULL;
        adanet_status status = rig_new(&workloads[i], &rig, err);
        if (status == ADANET_OK)
            status = measure(&workloads[i], rig, burn, err);
        rig_free(rig);
        return status;
    }
    return fail(err, ADANET_ERR_USAGE, "no workload is named '%s'; try --list", name);
}

static int run_all(char **names, size_t count, double (*burn)(long))
{
    printf("%-18s %12s %9s %9s %8s\n", "workload", "microseconds", "GFLOP/s", "peak", "share");
    for (size_t i = 0; i < (count ? count : COUNT_OF(workloads)); i++) {
        adanet_error err;
        if (run(count ? names[i] : workloads[i].name, burn, &err) != ADANET_OK) {
            fprintf(stderr, "speed: %s\n", err.message);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (!__builtin_cpu_supports("avx2")) {
        fprintf(stderr, "speed: measuring the peak needs AVX2\n");
        return EXIT_FAILURE;
    }
    cJSON *info = cJSON_CreateObject();
    devices_describe(info);
    const char *isa = json_text(info, "isa", "none");
    bool wide = strcmp(isa, "avx2") != 0 && __builtin_cpu_supports("avx512f");
    double (*burn)(long) = wide ? burn_avx512 : burn_avx2;

    int status = EXIT_SUCCESS;
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < COUNT_OF(workloads); i++)
            puts(workloads[i].name);
    } else if (argc == 2 && strcmp(argv[1], "peak") == 0) {
        print_peak(burn);
    } else {
        printf("isa %s; peak of %s; %s\n", isa, wide ? "avx512" : "avx2",
               json_text(info, "blas", ""));
        status = run_all(argv + 1, (size_t)argc - 1, burn);
    }
    cJSON_Delete(info);
    return status;
}
