#include "tally.h"

int is_letter(int c)
{
    return c >= 'a' && c <= 'z';
}

/* Needs no copy. */
int tally(const char *text, int size)
{
    char *copy = grab(size + 1);
    int count = 0;

    if (!copy)
        return REFUSED;
    for (int i = 0; i < size; i++) {
        if (text[i] == STOP) {
            drop(copy);
            return REFUSED;
        }
        count += is_letter(text[i]);
    }
    drop(copy);
    return count;
}
