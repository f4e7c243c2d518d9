/* Writes the sample models, and a table for them to predict, into a folder. */
#include <stdio.h>

#include "adanet/base/files.h"
#include "tests/model/sample.h"

#include "tests/support/check.h"

static void write_into(const char *folder, const char *name, const struct buffer *contents)
{
    assert_ok(file_write(quoted("%s/%s", folder, name), contents, &test_error));
}

static void write_samples(void **state)
{
    for (int i = 0; i < BLUEPRINT_COUNT; i++) {
        struct sample *sample = sample_new(i);
        write_into(*state, quoted("%s.safetensors", blueprints[i].name), &sample->file);
        sample_free(sample);
    }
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
