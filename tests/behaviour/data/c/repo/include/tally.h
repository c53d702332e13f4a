/* Counting the letters of a text. */
#ifndef TALLY_H
#define TALLY_H

#include "platform.h"

#define STOP '!' /* no text may hold it */
#define IS_EMPTY(size) ((size) <= 0)

enum verdict {
    REFUSED = -1, /* out of memory, or a STOP */
    NOTHING
};

typedef int (*sorter)(int c);

/* What has been counted so far. */
struct report {
    int texts;   /* refused ones included */
    int letters;
};

int is_letter(int c);

/* The number of letters in a text, or REFUSED. */
int tally(const char *text, int size);
void report_add(struct report *report, const char *text, int size);
int count_kind(int kind, const char *text, int size);

#endif
