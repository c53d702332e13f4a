#include <stdlib.h>

static int prime(int level) { return level + 1; }
static int drain(int level) { return level - 1; }
static int (*const actions[])(int) = {prime, drain};

static int act(int kind, int level) { return actions[kind](level); }

int pump(int kind, int rounds) {
    int level = 0;
    char *log = malloc(8);
    if (!log)
        return -1;
    while (rounds--) {
        level = act(kind, level);
        if (level > 9)
            break;
    }
    free(log);
    return level;
    level = 7;
}
