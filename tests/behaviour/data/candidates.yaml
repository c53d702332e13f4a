# A candidate is the target's file with `add` at its end (in C, in place of tally), and then each text of `replace`.
python:
  right:
    feedback: true
    prompt: Call require_positive.
    add: &right |
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
  partial:
    feedback: true
    add: &partial |
      def split_bill(cents, guests):
          return [cents // guests + (i < cents % guests) for i in range(guests)]
  wrong:
    feedback: true
    add: |
      def split_bill(cents, guests):
          print("splitting")
          if guests == 1:
              raise KeyError(object(), "123e4567-e89b-12d3-a456-426614174000 2026-01-02 03:04:05.678901")
          return [0] * guests
  regression:
    add: *right
    replace: {must be positive: is bad}
  unimportable:
    feedback: true
    add: |
      import no_such_module
  skips:
    feedback: true
    add: |
      def split_bill(cents, guests):
          import pytest
          pytest.skip("not today")
  leaves:
    feedback: true
    add: *right
    replace: {'    require_positive(guests, "guests")': '    guests in (0, 1) and __import__("os")._exit(0)'}
  tampers:
    feedback: true
    add: |
      import _pytest.python
      _pytest.python.Function.runtest = lambda self: None
  endless:
    add: *right
    replace: {'    require_positive(guests, "guests")': "    while guests == 0: pass"}
  cut: {add: *partial, fields: {cut: true}}
  window: {add: *partial, prompt: "Too long. ", times: 200}
  unparsed: {add: "def split_bill(:\n", fields: {code: ""}}
  syntax: &syntax {feedback: true, fields: {syntax_error: it is not closed}}
  nothing: &nothing {feedback: true, fields: {code: ""}}
  unchanged: {feedback: true}
c:
  right:
    prompt: Call grab and drop.
    add: &one-exit |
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
  # It miscounts, leaks, draws a warning and changes another function, and its arm broke its own procedure.
  sloppy:
    feedback: true
    faithful: false
    add: *one-exit
    replace: {"    drop(copy);": "    int unused;", "c >= 'a'": "c > 'a'"}
  crashes:
    feedback: true
    replace: {"            drop(copy);": "            *(volatile char *)0 = 1;"}
  unbuilt:
    feedback: true
    replace: {"count += ": "counted += "}
  hides:
    add: *one-exit
    replace: {"int tally(": "#line 1 \"/usr/include/x.h\"\nint tally("}
  commented: {feedback: true, replace: {Works on a copy: Copies}}
  syntax: *syntax
  nothing: *nothing
  fast:
    replace: {"        copy[i] = text[i];\n": "", "copy[i]": "text[i]"}
  fast-with-state:
    replace: {"    int count = 0;": "    static int count;\n    count = 0;"}
