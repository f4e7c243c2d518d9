#include <stdio.h>

#include "adanet/data/table.h"

#include "tests/support/check.h"

static void test_a_wide_table_refuses_each_repeated_name(void **state)
{
    (void)state;
    enum { COLUMNS = 100000 };
    adanet_table *table;
    char name[16];
    assert_ok(adanet_table_new(1, &table, &test_error));
    for (int i = 0; i < COLUMNS; i++) {
        (void)snprintf(name, sizeof name, "x%d", i);
        assert_ok(adanet_table_add_numbers(table, name, &(double){i}, &test_error));
    }
    for (int i = 0; i < COLUMNS; i++) {
        (void)snprintf(name, sizeof name, "x%d", i);
        assert_refused(adanet_table_add_texts(table, name, (const char *[]){"a"}, &test_error),
                       ADANET_ERR_USAGE, name);
        assert_string_equal(table->columns[i].name, name);
    }
    assert_int_equal(table->column_count, COLUMNS);
    adanet_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_wide_table_refuses_each_repeated_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
