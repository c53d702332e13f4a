#include "tally.h"

static int is_digit(int c)
{
    return c >= '0' && c <= '9';
}

/* By kind. */
static const sorter SORTERS[] = {is_letter, is_digit};

/* A refused text adds no letters. */
void report_add(struct report *report, const char *text, int size)
{
    int letters = IS_EMPTY(size) ? NOTHING : tally(text, size);

    report->texts += !IS_EMPTY(size);
    if (letters != REFUSED)
        report->letters += letters;
}

int count_kind(int kind, const char *text, int size)
{
    int count = 0;

    while (size--)
        count += SORTERS[kind](text[size]);
    return count;
}
