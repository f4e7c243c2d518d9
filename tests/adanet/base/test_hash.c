
#include "adanet/base/storage/hash.h"

#include "tests/support/check.h"

static void test_the_hash_sees_every_byte(void **state)
{
    (void)state;
    unsigned char bytes[77] = {0};
    uint64_t plain = hash_bytes(0, bytes, sizeof bytes);
    assert_int_not_equal(plain, hash_bytes(0, bytes, sizeof bytes - 1));
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = 0x80;
        assert_int_not_equal(plain, hash_bytes(0, bytes, sizeof bytes));
        bytes[i] = 0;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_hash_sees_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
