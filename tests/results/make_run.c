/* make_run RUN ITERATIONS SUBNETWORKS: the made-up search, for the tests in Python. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/results/fixture.h"

#include "tests/support/check.h"

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    if (fixture_run(argv[1], (int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10)) ==
        ADANET_OK)
        return 0;
    (void)fprintf(stderr, "%s\n", test_error.message);
    return 1;
}
