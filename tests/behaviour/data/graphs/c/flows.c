/* Each call has a number of its own, so that it can be found in a compiler's dump. */
#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>

int m(int);
#define TRY(call) do { if (call) goto out; } while (0)
#define BAIL_UNLESS(test) if (!(test)) goto out

void goto_in_macros(void) {
    TRY(m(1));
    BAIL_UNLESS(m(2) && m(3));
    m(4);
out:
    m(5);
}

void fall_through(void) {
    switch (m(1)) {
    case 0: m(2);
    case 1: m(3); break;
    default: m(4); __attribute__((fallthrough));
    case 2: case 3: m(5); return;
    case 5 ... 9: m(6);
    }
    m(7);
}

int short_circuit(void) {
    if (m(1) && (m(2) || !m(3))) m(4);
    bool both = m(5) || m(6);
    m(7) ? m(8) : m(9);
    return both && m(10);
}

void duffs_device(void) {
    switch (m(1)) {
    case 0: do { m(2);
    case 1: m(3);
            } while (m(4));
    }
}

void empty_parts_of_for(void) {
    for (m(1);;) if (m(2)) break;
    for (; m(3);) m(4);
    for (;; m(5)) { if (m(6)) continue; if (m(7)) break; }
    for (int i = m(8), j = m(9); m(10); i++, m(11)) (void)j;
}

void no_way_back(void) {
    if (m(1)) abort();
    assert(m(2));
    if (m(3)) { exit(1); m(4); }
    (void)sizeof(m(5));
}
