/* Runs a search, and keeps what run.py needs to mix its last member with others afterwards.
 * Usage: bench_logits CONFIG TRAIN TEST RUN OUT
 * OUT gets floats: the member's logits and the targets, for the out-of-fold rows and then for the
 * test rows. Their counts and the member's cost are printed as JSON. */
#include <stdio.h>
#include <time.h>

#include "search/prepare.h"
#include "search/run/enter.h"

enum { CONFIG = 1, TRAIN, TEST, RUN, OUT, ARGUMENT_COUNT };

static adanet_status write_sample(const struct search *search, const struct sample *sample,
                                  FILE *file, adanet_error *err)
{
    const struct ensemble *ensemble = &search->progress.leader.ensemble;
    struct member *member = ensemble->members[ensemble->count - 1];
    const float *logits;
    TRY(cache_sample(search->problem.cache, member, sample,
                     member_output_layer(member, MIXTURE_SCALAR), &logits, err));
    size_t rows = sample->labels.count, width = (size_t)search->problem.objective->logit_count;
    if (fwrite(logits, width * sizeof(float), rows, file) != rows ||
        fwrite(sample->labels.targets, sizeof(float), rows, file) != rows)
        return fail(err, ADANET_ERR_IO, "cannot write the logits");
    return ADANET_OK;
}

static adanet_status record(struct search *search, const adanet_search_options *options, FILE *file,
                            adanet_error *err)
{
    TRY(search_prepare(search, options, NULL, err));
    TRY(run_enter(&search->run, &search->problem, options, &search->progress, err));
    clock_t started = clock();
    TRY(search_run(search, err));
    double seconds = (double)(clock() - started) / CLOCKS_PER_SEC;
    if (!progress_has_leader(&search->progress))
        return fail(err, ADANET_ERR_SEARCH, "no subnetwork was usable");
    TRY(write_sample(search, search->problem.fitting, file, err));
    TRY(write_sample(search, search->problem.judging, file, err));
    printf("{\"rows\": %zu, \"test_rows\": %zu, \"logits\": %d, \"seconds\": %g, \"effort\": %g}\n",
           search->problem.fitting->labels.count, search->problem.judging->labels.count,
           search->problem.objective->logit_count, seconds, search->progress.totals.effort);
    return ADANET_OK;
}

int main(int argc, char **argv)
{
    FILE *file = argc == ARGUMENT_COUNT ? fopen(argv[OUT], "wb") : NULL;
    if (!file) {
        (void)fputs("usage: bench_logits CONFIG TRAIN TEST RUN OUT\n", stderr);
        return 2;
    }
    adanet_error error = {"cannot write the logits"};
    adanet_table *train = NULL, *test = NULL;
    const char *const *paths = (const char *const *)argv;
    adanet_status status = adanet_table_from_files(paths + TRAIN, 1, &train, &error);
    if (status == ADANET_OK)
        status = adanet_table_from_files(paths + TEST, 1, &test, &error);
    if (status == ADANET_OK) {
        /* Validation rows steer nothing within one iteration that has a single candidate. */
        adanet_search_options options = {sizeof options, argv[RUN], argv[CONFIG],
                                         train,          test,      .overwrite = 1};
        struct search search;
        status = record(&search, &options, file, &error);
        search_close(&search);
    }
    adanet_table_free(train);
    adanet_table_free(test);
    if (fclose(file) == 0 && status == ADANET_OK)
        return 0;
    (void)fprintf(stderr, "bench_logits: %s\n", error.message);
    return 1;
}
