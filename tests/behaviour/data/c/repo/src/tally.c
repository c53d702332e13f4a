#include "tally.h"

int is_letter(int c)
{
    return c >= 'a' && c <= 'z';
}

/* Works on a copy. */
int tally(const char *text, int size)
{
    char *copy = grab(size + 1);
    int count = 0;

    if (!copy)
        return REFUSED;
    for (int i = 0; i < size; i++) {
        copy[i] = text[i];
        if (copy[i] == STOP) {
            drop(copy);
            return REFUSED;
        }
        count += is_letter(copy[i]);
    }
    drop(copy);
    return count;
}
