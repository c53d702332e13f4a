# Each reply is applied to `start` or, as a revision, to what `draft` made of it.
- name: function
  type: refactoring
  symbols:
  - tally
  start: &id001 |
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
            return -1;
        for (int i = 0; i < size; i++) {
            copy[i] = text[i];
            if (copy[i] == '!') {
                drop(copy);
                return -1;
            }
            count += is_letter(copy[i]);
        }
        drop(copy);
        return count;
    }
  replies:
    fenced: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    no language: |
      ```
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    CRLF: "```c\r\nint tally(const char *text, int size)\r\n{\r\n    return text[0] + size;\r\n}\r\n```\r\n"
    prose on both sides: |-
      Sure, here's the function:

      int tally(const char *text, int size)
      {
          return text[0] + size;
      }

      It doesn't need a copy (see above).
    think tags: |
      <think>
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
      </think>
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    fence never closed: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
    whole file: |
      ```c
      #include "tally.h"

      int is_letter(int c)
      {
          return c >= 'a' && c <= 'z';
      }

      /* Works on a copy. */
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    old, then new: |
      Before:
      ```c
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
              return -1;
          for (int i = 0; i < size; i++) {
              copy[i] = text[i];
              if (copy[i] == '!') {
                  drop(copy);
                  return -1;
              }
              count += is_letter(copy[i]);
          }
          drop(copy);
          return count;
      }
      ```
      After:
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    new, then old: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      It used to be:
      ```c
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
              return -1;
          for (int i = 0; i < size; i++) {
              copy[i] = text[i];
              if (copy[i] == '!') {
                  drop(copy);
                  return -1;
              }
              count += is_letter(copy[i]);
          }
          drop(copy);
          return count;
      }
      ```
    two versions: |
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
      Or, simpler:
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    with a main: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      int main(void)
      {
          return tally("a", 1);
      }
      ```
    with an example and shell: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      Use it so:
      ```c
      printf("%d", tally("a", 1));
      ```
      ```sh
      make test
      ```
    redefines the platform: |
      ```c
      #include "tally.h"
      void drop(char *block);
      char *grab(int size) { return 0; }
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    elided neighbour: |
      ```c
      int is_letter(int c)
      {
          /* ... unchanged ... */
      }
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    cut in a repeat: |-
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      Once more:
      ```c
      int tally(const char *text, int size)
      {
          return
    bare body: |
      ```c
          return text[0] + size;
      ```
    quotes a label: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      The key:
      ```c
      done:
          size = 0;
          st->count = size;
          CHECK(size);
      ```
    quotes a local: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      I dropped:
      ```c
      const char *first = &text[0];
      ```
    outline afterwards: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
      In outline:
      ```c
      int tally(const char *text, int size)
      {
          size++;
          ...
      }
      ```
    dots between: |
      ```c
      #include "tally.h"

      ...

      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    existing code marks: |
      ```c
      ... existing code ...
      #include "tally.h"
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ...
      ```
    helper first: |
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    helper last: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      static int twice(int n)
      {
          return 2 * n;
      }
      ```
    helper in its own block: |
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      ```
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    variable in its own block: |
      ```c
      int factor = 1;
      ```
      ```c
      static int twice(int n)
      {
          return 2 * n * factor;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    elided struct: |
      ```c
      struct box { int n; };
      static const struct box BOXES[2];
      static int twice(int n)
      {
          return 2 * n * BOXES[0].n;
      }
      static const struct box BOXES[2] = {{1}, {2}};
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
      ```c
      struct box {
          /* ... */
      };
      ```
    elided table: |
      ```c
      struct box { int n; };
      static const struct box BOXES[2];
      static int twice(int n)
      {
          return 2 * n * BOXES[0].n;
      }
      static const struct box BOXES[2] = {{1}, {2}};
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
      ```c
      static const struct box BOXES[2] = { {1}, ... };
      ```
    corrected helper: |
      ```c
      static int twice(int n)
      {
          return 3 * n;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
      A correction:
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      ```
    prototype: |
      ```c
      static int twice(int n);
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      static int twice(int n)
      {
          return 2 * n;
      }
      ```
    include: |
      ```c
      #include <stdlib.h>
      static int twice(int n)
      {
          return 2 * n + abs(0);
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    conditional helper: |
      ```c
      #ifdef __GNUC__
      static int twice(int n)
      {
          return 2 * n;
      }
      #else
      static int twice(int n)
      {
          return n + n;
      }
      #endif
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    X macros: |
      ```c
      #define ALL(X) X(A) X(B)
      #define X(n) n,
      enum { ALL(X) };
      #undef X
      #define X(n) +n
      static int twice(int n)
      {
          return 2 * n ALL(X);
      }
      #undef X
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    table of pointers: |
      ```c
      typedef int (*step)(int);
      static int twice(int n)
      {
          return 2 * n;
      }
      static const struct { step run; } STEPS[] = {[0] = {twice}};
      int tally(const char *text, int size)
      {
          return text[0] + STEPS[0].run(size);
      }
      ```
    diff: |
      ```diff
      @@ -1 +1 @@
      -    int count = 0;
      +    int count = 1;
      ```
    search and replace: |
      ```c
      <<<<<<< SEARCH
          int count = 0;
      =======
          int count = 1;
      >>>>>>> REPLACE
      ```
    patch envelope: |
      *** Begin Patch
      *** Update File: src/tally.c
      @@
      -    int count = 0;
      +    int count = 1;
      *** End Patch
    dots within: |
      ```c
      int tally(const char *text, int size)
      {
          ...
          return text[0] + size;
      }
      ```
    refusal: I can't do that.
    only a helper: |
      ```c
      static int twice(int n)
      {
          return 2 * n;
      }
      ```
    only a prototype: |
      ```c
      int tally(const char *, int);
      ```
    cut short: |-
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
    helper not closed: |
      ```c
      static int twice(int n)
      {
          return 2 * n;
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
    end token: |-
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }</s>
- name: revision
  type: refactoring
  symbols:
  - tally
  start: *id001
  draft: |
    ```c
    static int twice(int n)
    {
        return 2 * n;
    }
    int tally(const char *text, int size)
    {
        return text[0] + twice(size);
    }
    ```
  replies:
    uses the draft's helper: |
      ```c
      int tally(const char *text, int size)
      {
          return text[1] + twice(size);
      }
      ```
    needs no helper: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    mends only the helper: |
      ```c
      static int twice(int n)
      {
          return n + n;
      }
      ```
- name: faster
  type: optimization
  symbols:
  - tally
  start: |
    static int twice(int n)
    {
        return 2 * n;
    }

    int tally(const char *text, int size)
    {
        return text[0] + twice(size);
    }
  replies:
    drops a helper: |
      ```c
      int tally(const char *text, int size)
      {
          return text[0] + size;
      }
      ```
    replaces a helper: |
      ```c
      static int twice(int n)
      {
          return n << 1;
      }
      int tally(const char *text, int size)
      {
          return text[0] + twice(size);
      }
      ```
- name: several files
  type: repair
  symbols:
  - due
  start: |
    int rate(void);

    int due(int cents)
    {
        cents++;
        return cents;
    }

    void idle(int cents)
    {
        cents++;
    }
  also_editable:
    src/rates.c: |
      int rate(void)
      {
          return 1;
      }
    limits.txt: |
      most = 1
  replies:
    a block for each, under its name: |
      src/tally.c
      ```c
      int due(int cents)
      {
          return cents * rate();
      }
      ```

      **src/rates.c**
      ```c
      int rate(void)
      {
          return 2;
      }
      ```
    a block for the other alone: |
      ```c
      int rate(void)
      {
          return 2;
      }
      ```
    a file of no language: |
      src/tally.c
      ```c
      int due(int cents)
      {
          return cents * rate();
      }
      ```

      limits.txt
      ```text
      most = 2
      ```
    a block for a file that is not editable: |
      ```c
      int due(int cents)
      {
          return cents * rate();
      }
      ```

      tests/driver.c
      ```c
      int rate(void)
      {
          return 1;
      }
      ```
    a diff of both: |
      ```diff
      --- a/src/tally.c
      +++ b/src/tally.c
      @@ -1 +1 @@
      -    return cents;
      +    return cents * rate();
      --- a/src/rates.c
      +++ b/src/rates.c
      @@ -1 +1 @@
      -    return 1;
      +    return 2;
      ```
    a diff with no fence, of old and new: |
      --- old
      +++ new
      @@ ... @@
      -    return cents;
      +    return cents * rate();
    a diff of an unknown file: |
      ```diff
      --- a/nowhere/x.c
      +++ b/nowhere/x.c
      @@ -1 +1 @@
      -    return cents;
      +    return cents * rate();
      ```
    a diff that deletes a file: |
      ```diff
      --- a/limits.txt
      +++ /dev/null
      @@ -1 +0,0 @@
      -most = 1
      --- a/src/tally.c
      +++ b/src/tally.c
      @@ -1 +1 @@
      -    return cents;
      +    return cents * rate();
      ```
    search and replace in both: |
      src/tally.c
      ```c
      <<<<<<< SEARCH
          return cents;
      =======
          return cents * rate();
      >>>>>>> REPLACE
      ```

      src/rates.c
      ```c
      <<<<<<< SEARCH
          return 1;
      =======
          return 2;
      >>>>>>> REPLACE
      ```
    search and replace, indented otherwise: |
      ```c
      <<<<<<< SEARCH
      return cents;
      =======
      return cents * rate();
      >>>>>>> REPLACE
      ```
    search and replace that fits twice: |
      ```c
      <<<<<<< SEARCH
          cents++;
      =======
          return cents * rate();
      >>>>>>> REPLACE
      ```
    search and replace that fits nowhere: |
      ```c
      <<<<<<< SEARCH
          nothing();
      =======
          return cents * rate();
      >>>>>>> REPLACE
      ```
    search and replace, cut short: |-
      ```
      <<<<<<< SEARCH
          return cents;
      =======
          return cents * rate
    a patch of both: |
      *** Begin Patch
      *** Update File: src/tally.c
      @@
      -    return cents;
      +    return cents * rate();
      *** Update File: src/rates.c
      @@
      -    return 1;
      +    return 2;
      *** End Patch
    a patch that adds a file: |
      *** Begin Patch
      *** Add File: new.txt
      +new
      *** Update File: src/tally.c
      @@
      -    return cents;
      +    return cents * rate();
      *** End Patch
    an edit, then the whole: "```c\n<<<<<<< SEARCH\n    return cents;\n=======\n    return cents * rate(); \n>>>>>>>\
      \ REPLACE\n```\nSo it reads:\n```c\nint due(int cents)\n{\n    return cents * rate();\n}\n```\n"
- name: CRLF file with a BOM
  type: repair
  symbols:
  - due
  start: "\uFEFFint rate(void);\r\n\r\nint due(int cents)\r\n{\r\n    cents++;\r\n    return cents;\r\n}\r\n\r\n\
    void idle(int cents)\r\n{\r\n    cents++;\r\n}\r\n"
  replies:
    function: |-
      ```c
      int due(int cents)
      {
          return cents * rate();
      }
      ```
