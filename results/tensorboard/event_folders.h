/* How one TensorBoard export takes the place of another.
 *
 * A running TensorBoard reads on from where it was in a file, and then turns to files whose names
 * sort later. So each export has a file name of its own, and the earlier ones go once it is whole.
 */
#pragma once

#include <stdbool.h>

enum { EVENT_NAME_SIZE = 64 };

void event_file_name(char out[EVENT_NAME_SIZE]);

/* Removes the earlier exports in `directory` if the one of this name is whole, and else that one.
 */
void event_folders_settle(const char *directory, const char *name, bool is_whole);
