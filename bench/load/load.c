/* How fast tables load on one core, from a file to encoded rows, and in how much memory.
 * Usage: bench_load [ROWS]   The first table has ROWS rows (1,000,000); the others are to scale. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "adanet/base/random.h"
#include "adanet/data/dataset.h"

typedef void cell_writer(FILE *file, size_t column, uint64_t position);

static void write_decimal(FILE *file, size_t column, uint64_t position)
{
    fprintf(file, "%.6f", random_normal(column, position));
}

static void write_exact(FILE *file, size_t column, uint64_t position)
{
    fprintf(file, "%.17g", random_normal(column, position));
}

static void write_pixel(FILE *file, size_t column, uint64_t position)
{
    fprintf(file, "%u", random_below(column, position, 256));
}

static void write_mixed(FILE *file, size_t column, uint64_t position)
{
    if (column % 2)
        write_decimal(file, column, position);
    else
        fprintf(file, "category-%u", random_below(column, position, column == 2 ? 100000 : 20));
}

struct shape {
    const char *name;
    size_t row_divisor, columns;
    cell_writer *write;
};

static const struct shape SHAPES[] = {
    {"6 decimals", 1, 50, write_decimal},
    {"17 digits", 10, 50, write_exact},
    {"half words, to 100,000 levels", 2, 20, write_mixed},
    {"whole numbers to 255", 50, 784, write_pixel},
    {"6 decimals, wide", 500, 5000, write_decimal},
};

static void write_table(FILE *file, const struct shape *shape, size_t rows)
{
    for (size_t column = 0; column < shape->columns; column++)
        fprintf(file, "x%zu,", column);
    fputs("y\n", file);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < shape->columns; column++) {
            shape->write(file, column, row);
            fputc(',', file);
        }
        fprintf(file, "%u\n", random_below(shape->columns, row, 2));
    }
}

static int measure(const struct shape *shape, size_t rows, FILE *file)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    adanet_error err;
    adanet_table *table = NULL;
    struct dataset *dataset = NULL;
    const adanet_observer observer = {.size = sizeof observer};
    cJSON *options = cJSON_Parse("{\"target\": \"y\"}");
    clock_t start = clock();
    adanet_status status = adanet_table_from_files((const char *[]){path}, 1, &table, &err);
    const struct dataset_request request = {
        .table = table, .options = options, .observer = &observer};
    if (status == ADANET_OK)
        status = dataset_load(&request, &dataset, &err);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    double megabytes = 1e-6 * (double)ftell(file);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (status == ADANET_OK)
        printf("%-30s %8zu %8zu %8.0f %8.2f %8.0f %8.0f\n", shape->name, rows, shape->columns,
               megabytes, seconds, megabytes / seconds, 1.024e-3 * (double)usage.ru_maxrss);
    else
        fprintf(stderr, "bench_load: %s\n", err.message);
    dataset_free(dataset);
    adanet_table_free(table);
    cJSON_Delete(options);
    return status != ADANET_OK;
}

static int run_shape(const struct shape *shape, size_t rows)
{
    FILE *file = tmpfile();
    if (file)
        write_table(file, shape, rows);
    if (!file || fflush(file) != 0 || ferror(file)) {
        perror("bench_load: cannot write a temporary file");
        return 1;
    }
    int result = measure(shape, rows, file);
    fclose(file);
    return result;
}

int main(int argc, char **argv)
{
    size_t rows = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000000;
    if (argc > 2 || rows < 10000) {
        fputs("usage: bench_load [ROWS]   (10000 or more)\n", stderr);
        return 2;
    }
    printf("%-30s %8s %8s %8s %8s %8s %8s\n", "cells", "rows", "columns", "MB", "CPU s", "MB/s",
           "peak MB");
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        /* A process of its own gives each table its own peak. */
        fflush(stdout);
        pid_t child = fork();
        if (child == 0)
            return run_shape(&SHAPES[i], rows / SHAPES[i].row_divisor);
        int status = 1;
        if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
            return 1;
    }
    return 0;
}
