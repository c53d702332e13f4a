#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum status { OK, BAD, NO_MEMORY };
#define LIMIT 64

struct frame { int kind; size_t size; const char *data; };
struct station { int mode; int changes; int errors; char *kept; };
struct cursor { size_t at, end; };
struct scratch { char *left, *right; };
typedef int (*handler)(struct station *, const struct frame *);

int wire_read(const char *, size_t *);
void use(const struct frame *);

static int validate(const struct frame *frame) {
    if (frame->size > LIMIT || !frame->data) return BAD;
    return OK;
}
static bool is_valid(const struct frame *frame) { return validate(frame) == OK; }
static void set(int *field, int value) { *field = value; }

/* Validation precedes use. */
int good_precedes_early(struct frame *f) { if (validate(f) != OK) return BAD; use(f); return OK; }
int good_precedes_helper(struct frame *f) { bool ok = f && is_valid(f); if (ok) use(f); return !ok; }
int good_precedes_goto(struct frame *f) {
    int status = f->kind < 0 ? BAD : OK;
    if (status) goto done;
    status = validate(f);
done:
    switch (status) { case OK: use(f); break; default: break; }
    return status;
}
int good_precedes_same_test(struct frame *f) {
    if (f->kind == 1 && validate(f)) return BAD;
    if (f->kind == 1) use(f);
    return OK;
}
int bad_precedes_ignored(struct frame *f) { validate(f); use(f); return OK; }
int bad_precedes_short_cut(struct frame *f) { if (f->kind == 3 || is_valid(f)) use(f); return OK; }
int bad_precedes_stale(struct frame *f) { if (validate(f)) return BAD; use(f); validate(f + 1); use(f + 1); return OK; }
int bad_precedes_never_used(struct frame *f) { return validate(f); }
int bad_precedes_changed_between(struct frame *f) {
    if (f->kind == 1 && validate(f)) return BAD;
    set(&f->kind, 1);
    if (f->kind == 1) use(f);
    return OK;
}
int bad_precedes_flag_overwritten(struct frame *f) {
    size_t ok = is_valid(f);
    wire_read("", &ok);
    if (ok) use(f);
    return OK;
}

int bad_precedes_array_overwritten(struct frame *f) {
    struct { char flags[2]; } box;
    box.flags[0] = is_valid(f);
    memcpy(box.flags, f->data, 2);
    if (box.flags[0]) use(f);
    return OK;
}

/* Clean-up on every exit. */
static int reserve(char **out) { *out = malloc(8); return *out ? OK : NO_MEMORY; }
static void drop(struct scratch *s) { if (s->left) free(s->left); free(s->right); s->left = s->right = NULL; }
static int fill(struct scratch *s) { return reserve(&s->left) || reserve(&s->right); }
int good_released_early(struct frame *f) {
    char *a = malloc(8);
    if (!a) return NO_MEMORY;
    char *b = malloc(8);
    if (b == NULL) { free(a); return NO_MEMORY; }
    memcpy(a, f->data, 8);
    free(b); free(a);
    return OK;
}
int good_released_goto(struct frame *f) {
    char *a = NULL, *b = NULL;
    int status = reserve(&a);
    if (status != OK) goto out;
    if ((status = reserve(&b)) != OK) goto out;
    a[0] = b[f->size] = 0;
out:
    free(a); free(b);
    return status;
}
int good_released_struct(struct frame *f) {
    struct scratch s = {0};
    if (!fill(&s)) { s.left[f->size] = 0; memset(s.right, 0, 8); }
    drop(&s);
    return OK;
}
int good_released_heap(struct frame *f) {
    struct scratch *s = malloc(sizeof *s);
    if (!s) return NO_MEMORY;
    *s = (struct scratch){.left = NULL, .right = NULL};
    if (!fill(s)) s->left[f->size] = 0;
    drop(s);
    free(s);
    return OK;
}
int good_released_handed_over(struct station *s) { char *a = malloc(8); s->kept = a; return OK; }
int good_released_grown(void) {
    char *a = malloc(8), *b = realloc(a, 16);
    if (!b) { free(a); return NO_MEMORY; }
    free(b);
    return OK;
}
int good_released_copied(void) { void *raw = malloc(8); void *same = raw; char *a = same; free(a); return OK; }
int bad_released_grown(void) { char *a = malloc(8); a = realloc(a, 16); free(a); return OK; }
int bad_released_second_fails(void) {
    struct scratch s = {0};
    if (fill(&s)) return NO_MEMORY;
    drop(&s);
    return OK;
}
int bad_released_wrong_one(void) { char *a = malloc(8), *b = malloc(8); (void)b; free(a); free(a); return OK; }
int bad_released_in_retry(struct frame *f) {
    char *a = NULL;
    for (int attempt = 0; attempt < 3; attempt++) { a = malloc(8); if (validate(f) == OK) break; }
    free(a);
    return OK;
}

/* Transitions stay whole. */
static void enter(struct station *s, int mode) { s->mode = mode; s->changes++; }
int good_together_helper(struct station *s, int k) { if (k) enter(s, k); return OK; }
int good_together_flag(struct station *s, int k) {
    bool changed = false;
    if (k > 2) { set(&s->mode, k); changed = true; }
    if (changed) s->changes += 1;
    return OK;
}
int bad_together_early(struct station *s, int k) { s->mode = k; if (k > 2) return BAD; s->changes++; return OK; }
int good_within_helper(struct station *s) { enter(s, 1); return OK; }
int bad_within_pointer(struct station *s) { enter(s, 1); set(&s->mode, 2); return OK; }
int good_never_checked(struct station *s, struct frame *f) { int e = validate(f); if (!e) enter(s, 1); return e; }
int bad_never_late(struct station *s, struct frame *f) { enter(s, 1); return validate(f); }
int good_follows_both(struct station *s, struct frame *f) { if (!is_valid(f)) s->errors++; return OK; }
int bad_follows_one(struct station *s, struct frame *f) { if (!is_valid(f) && f->kind) s->errors++; return OK; }

/* Loops make progress. */
static void advance(size_t *at, size_t by) { *at += by; }
static bool has_more(const struct cursor *c) { if (c->at >= c->end) return false; return true; }
static size_t width(const char *text) { return *text == '#' ? 0 : 1; }
static size_t after(size_t at) { return at + 1; }
void good_progress_for(const char *t, size_t n) { for (size_t i = 0; i < n; i++) if (t[i]) continue; }
void good_progress_helper(size_t n) { size_t at = 0; while (at < n) advance(&at, 2); }
void good_progress_result(size_t n) { size_t at = 0; while (at < n) at = after(at); }
void good_progress_cursor(struct cursor *c) { while (has_more(c)) c->at++; }
void good_progress_pointer(const char *t) { while ((t = strchr(t, ','))) t++; }
void good_progress_flag(const char *t) { bool done = false; while (!done) { if (!*t) done = true; else t++; } }
static bool next_word(const char **cursor) {
    const char *p = *cursor;
    if (!*p) return false;
    while (*p && *p != ' ') p++;
    *cursor = p + (*p == ' ');
    return true;
}
void good_progress_words(const char *t) { while (next_word(&t)) continue; }
void good_progress_words_given(const char **t) { for (;;) if (!next_word(t)) return; }
void good_progress_retry(struct frame *f) { for (int n = 0;;) if (!validate(f) || n++ >= 3) break; }
void good_progress_amount(const char *t, size_t left) {
    while (left) { size_t used = 0; if (wire_read(t, &used) || !used) used = 1; left -= used; }
}
void good_progress_list(char **node) { while (node) node = (char **)*node; }
void good_progress_local_cursor(size_t n) { struct cursor c = {0, n}; while (has_more(&c)) advance(&c.at, 1); }
void bad_progress_other_counter(struct station *s, const char *t, size_t n) {
    size_t at = 0, skipped = 0;
    while (at < n) { if (t[at] == '#') advance(&skipped, 1); else advance(&at, 1); }
    s->errors = (int)skipped;
}
void bad_progress_continue(struct station *s, const char *t, size_t n) {
    size_t at = 0;
    while (at < n) { if (t[at] == '#') { s->errors++; continue; } at++; }
}
void bad_progress_zero(const char *t, size_t n) { size_t at = 0; while (at < n) advance(&at, width(t + at)); }
void bad_progress_zero_field(struct cursor *c, const char *t) { while (has_more(c)) c->at += width(t); }
void bad_progress_uncommitted(const char *t, size_t n) {
    size_t at = 0;
    while (at < n) { size_t next = at + 1; if (next > n) break; if (t[at]) continue; at = next; }
}
void bad_progress_goto(struct frame *f) { again: if (validate(f)) goto again; }
void bad_progress_inside_helper(const char *t) { bad_progress_zero(t, 4); }
void bad_progress_fresh_each_round(const char *t, size_t n) {
    size_t at = 0, used;
    while (at < n) { used = 0; if (wire_read(t + at, &used)) continue; at += used; }
}

/* Dispatch reaches every handler. */
static int on_start(struct station *s, const struct frame *f) { enter(s, f->kind); return OK; }
static int on_stop(struct station *s, const struct frame *f) { use(f); return s->mode; }
static const handler table[] = {[0] = on_start, [1] = on_stop};
static const handler half[] = {on_start, on_start};
static const struct route { int kind; handler run; } routes[] = {{0, on_start}, {.kind = 1, .run = &on_stop}};
static handler look_up(int kind) {
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) if (routes[i].kind == kind) return routes[i].run;
    return NULL;
}
int good_reaches_table(struct station *s, struct frame *f) { return table[f->kind](s, f); }
int good_reaches_rows(struct station *s, struct frame *f) { handler h = look_up(f->kind); return h ? (*h)(s, f) : BAD; }
int bad_reaches_half(struct station *s, struct frame *f) { return half[f->kind](s, f); }
int bad_reaches_by_name(struct station *s, struct frame *f) { return f->kind ? on_stop(s, f) : on_start(s, f); }
int bad_reaches_dead(struct station *s, struct frame *f) { int on = 0; return on ? table[f->kind](s, f) : BAD; }
int bad_precedes_in_handler(struct station *s, struct frame *f) { good_precedes_early(f + 1); validate(f); return table[f->kind](s, f); }

/* Shape. */
int good_limit_flat(int k) { return k ? 1 : 2; }
int bad_limit_exits(int k) { if (k) return 1; return 2; }
int recursive(struct frame *f) { return f->kind ? recursive(f + 1) : validate(f); }

/* Only the chosen branch of a selection runs, though all have one type. */
typedef struct frame *frame_ref;
#define CHECK(x) _Generic((x), int: OK, frame_ref: validate(f), default: BAD)
int good_precedes_generic(struct frame *f) { if (CHECK(f) == OK) use(f); return OK; }
int bad_precedes_generic(struct frame *f) { if (CHECK(1) == OK) use(f); return OK; }
int good_precedes_nested_generic(struct frame *f) {
    if (_Generic(CHECK(f), default: OK,
                 int: _Generic(f, frame_ref: validate, int: use)(f)) == OK)
        use(f);
    return OK;
}
int bad_precedes_beside_recursion(struct frame *f) { if (f->kind) recursive(f); f++; f++; f++; f++; f++; f++; use(f); return OK; }
