/* Writes the sample models, and a table for them to predict, into a folder. */
#include <stdio.h>
#include <stdlib.h>

#include "adanet/base/files.h"
#include "tests/adanet/heads/coverage.h"
#include "tests/ensemble/model/sample.h"
#include "tests/subnetworks/layers/samples.h"

#include "adanet/base/storage/output.h"
#include "ensemble/model/file/encode.h"
#include "tests/support/check.h"

static void write_into(const char *folder, const char *name, const struct buffer *contents)
{
    assert_ok(file_write(quoted("%s/%s", folder, name), contents, &test_error));
}

/* A model with a member for each sample of a layer, all of one weight. */
static void write_layers(const char *folder)
{
    struct sample *sample = sample_new(REGRESSION);
    int count = layer_sample_count();
    struct member **members = NEW(struct member *, count);
    for (int i = 0; i < count; i++)
        members[i] = sample_member(sample, MEMBER_COUNT,
                                   parsed("{'name': 'sample_%d', %s}", i, layer_sample(i)));
    struct ensemble *ensemble = &sample->model.ensemble;
    ensemble_free(ensemble);
    assert_ok(
        ensemble_new(sample->objective, MIXTURE_SCALAR, members, count, ensemble, &test_error));
    for (size_t i = 0; i < ensemble->mixture->value_count; i++)
        ensemble->mixture->values[i] = 0.05;

    buffer_free(&sample->file);
    assert_ok(model_encode(&sample->model, &sample->file, &test_error));
    write_into(folder, "layers.safetensors", &sample->file);
    ensemble_free(ensemble);
    for (int i = 0; i < count; i++)
        member_release(members[i]);
    free(members);
    sample_free(sample);
}

static void write_samples(void **state)
{
    write_layers(*state);
    struct head_coverage coverage = {0};
    for (int i = 0; i < BLUEPRINT_COUNT; i++) {
        struct sample *sample = sample_new(i);
        write_into(*state, quoted("%s.safetensors", blueprints[i].name), &sample->file);
        head_coverage_add(&coverage, sample->objective);
        sample_free(sample);
    }
    assert_every_head(&coverage, "sample model, and so no export test");
    struct buffer table = {0};
    assert_ok(file_read(sample_table("fresh.csv", 300, true), &table, &test_error));
    write_into(*state, "fresh.csv", &table);
    buffer_free(&table);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(write_samples, argv[1])};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
