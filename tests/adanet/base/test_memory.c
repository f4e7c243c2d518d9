#include <stdint.h>
#include <string.h>

#include "adanet/base/memory.h"

#include "tests/support/check.h"

static void test_allocation_refuses_overflow(void **state)
{
    (void)state;
    struct arena arena = {0};
    assert_null(memory_new(SIZE_MAX / 2, 4));
    assert_null(arena_new(&arena, SIZE_MAX / 2, 4));
    assert_true(arena.failed);
    arena_free(&arena);
    assert_false(arena.failed);
}

static void test_arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    struct arena arena = {0};
    for (size_t size = 1; size < 100000; size = size * 3 / 2 + 1) {
        unsigned char *bytes = arena_new(&arena, size, 1);
        assert_int_equal((uintptr_t)bytes % (size >= CACHE_LINE ? CACHE_LINE : sizeof(double)), 0);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(bytes[i], 0);
        memset(bytes, 0xff, size);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_allocation_refuses_overflow),
        cmocka_unit_test(test_arena_blocks_are_zeroed_aligned_and_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
