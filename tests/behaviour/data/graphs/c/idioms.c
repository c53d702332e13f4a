/* Less common C, which both back ends must read alike. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { IDLE, BUSY = 4, DONE } phase;
typedef struct { phase now; union { int number; char text[4]; }; unsigned small : 3; } cell;
typedef int action(cell *);
_Static_assert(sizeof(cell) > 1, "too small");
static const bool allowed[2][2] = {[IDLE] = {[1] = true}, {false, true}};
static const char *const names[] = {"a" "b", NULL};

static inline int touch(cell *restrict one) { return one->small++, one->number; }
static _Noreturn void die(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vfprintf(stderr, format, rest);
    exit(va_arg(rest, int));
}

static cell declarations(size_t count) {
    static action *const actions[] = {touch, NULL};
    static int calls;
    enum { ROOM = 4 };
    typedef unsigned char byte;
    byte raw[ROOM] = {0}, *at = raw, spare[2 * ROOM];
    char text[] = "abc", grid[2][3];
    int (*chosen)(cell *) = actions[0], first = 1, second = first + 1;
    struct pair { int a, b; } both = {.b = 2, .a = 1};
    cell one = {.now = BUSY, .number = 3}, *all = calloc(count, sizeof(*all));
    _Static_assert(ROOM == 4, "room");
    { int first = second; calls += first; }
    spare[0] = grid[1][2] = *at++ = (byte)text[both.a];
    one = (cell){.now = (phase)(chosen(&one) + (*chosen)(all) + actions[count](all))};
    free(all);
    return one;
}

int expressions(const char *text, uint32_t mask) {
    char *end;
    errno = 0;
    unsigned long value = strtoul(text, &end, 10);
    if (errno == ERANGE || *end != '\0' || value > UINT32_MAX) die("%" PRIu32 "\n", mask);
    while (isspace((unsigned char)*text) && (size_t)(end - text) < offsetof(cell, now)) ++text;
    mask <<= 1; mask >>= 1; mask |= 1u; mask &= ~2u; mask ^= 0x10; mask %= 7; mask /= 2; mask *= 3; mask -= -1;
    if (mask) ; else if (!!value) return -1;
    for (size_t i = 0, n = strlen(text); i < n; i++) {}
    switch (*text) { case 'a': { break; } case -1: case (DONE + 1): default: ; }
    (void)names; (void)(mask);
    return allowed[0][1] ? declarations(2).now == DONE : (int)(1.5 * (double)-(int64_t)mask);
}
