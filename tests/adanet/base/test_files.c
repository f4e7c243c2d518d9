#include <unistd.h>

#include "adanet/base/storage/output.h"

#include "tests/support/check.h"

static void assert_file_holds(const char *path, const char *want)
{
    struct buffer contents = {0};
    assert_ok(file_read(path, &contents, &test_error));
    assert_string_equal(contents.data, want);
    buffer_free(&contents);
}

static void test_an_output_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *path = scratch_file("kept.txt", "old"), *link = scratch_path("link.txt");
    assert_int_equal(symlink(path, link), 0);
    struct output output;
    assert_ok(output_open(&output, link, &test_error));
    assert_ok(output_write(&output, "new", 3, &test_error));
    assert_file_holds(path, "old");
    assert_int_equal(output_close(&output, ADANET_ERR_DATA, &test_error), ADANET_ERR_DATA);
    assert_file_holds(path, "old");
    assert_false(path_exists(output.temporary));

    struct buffer text = {0};
    buffer_printf(&text, "%300s", "new");
    assert_ok(file_write(link, &text, &test_error));
    assert_file_holds(path, text.data);
    assert_true(path_same_file(path, link));
    assert_refused(file_write("/dev/full", &text, &test_error), ADANET_ERR_IO, "No space left");
    buffer_free(&text);
}

static void test_directories_and_leftovers(void **state)
{
    (void)state;
    assert_ok(directory_make(scratch_path("a/b/c/"), &test_error));
    const char *file = scratch_file("a/b/c/model", "");
    assert_refused(directory_make(file, &test_error), ADANET_ERR_IO, "Not a directory");
    assert_true(output_is_temporary("model.partial-1-0", file));
    assert_false(output_is_temporary("model.partial-notes", file));
    assert_false(output_is_temporary("model.partial-1-0.bak", file));
    assert_false(output_is_temporary("other.partial-1-0", file));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_output_appears_whole_or_not_at_all),
        cmocka_unit_test(test_directories_and_leftovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
