#include "tests/api/arrays.h"

#include <stddef.h>

int releases;

void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

void release_array(struct ArrowArray *array)
{
    array->release = NULL;
    releases++;
}
