#include "tally.h"

int is_letter(int c)
{
    return c >= 'a' && c <= 'z';
}

/* Works on a copy. */
int tally(const char *text, int size)
{
    char *copy = grab(size + 1);
    int count = copy ? 0 : REFUSED;

    for (int i = 0; i < size && count >= 0; i++) {
        copy[i] = text[i];
        count = copy[i] == STOP ? REFUSED : count + is_letter(copy[i]);
    }
    drop(copy);
    return count;
}
