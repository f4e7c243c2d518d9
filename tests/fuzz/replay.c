/* Runs the corpus through the fuzz targets, without libFuzzer. A file named good-* must be
 * accepted; the others once broke a promise. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "adanet/base/files.h"
#include "tests/fuzz/targets.h"

#include "tests/support/check.h"

struct replay {
    const char *folder;
    bool (*target)(const uint8_t *data, size_t size);
};

static void test_corpus(void **state)
{
    const struct replay *replay = *state;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, SOURCE_DIR "/tests/fuzz/corpus/%s/*", replay->folder);
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        struct buffer contents = {0};
        assert_ok(file_read(path, &contents, &test_error));
        const uint8_t *data = (const uint8_t *)contents.data;
        if (!replay->target(data, contents.size) && strncmp(strrchr(path, '/'), "/good-", 6) == 0)
            fail_msg("%s is refused", path);
        /* A file that was cut short is the commonest damage. */
        for (size_t size = 0; size < contents.size; size += 1 + contents.size / 64)
            replay->target(data, size);
        buffer_free(&contents);
    }
    globfree(&files);
}

#define REPLAY(target)                                     \
    {                                                      \
#target, test_corpus, NULL, NULL, &(struct replay) \
        {                                                  \
#target, fuzz_##target                         \
        }                                                  \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        REPLAY(delimited), REPLAY(tfrecord), REPLAY(libsvm), REPLAY(arff),   REPLAY(array),
        REPLAY(image),     REPLAY(cell),     REPLAY(model),  REPLAY(config), REPLAY(tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
