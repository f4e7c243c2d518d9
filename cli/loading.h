/* Keeps OpenBLAS from doing harm as it loads, before main(). */
#pragma once

/* Undoes the precautions. */
void loading_end(void);
