# Each reply is applied to `start` or, as a revision, to what `draft` made of it.
- name: new
  type: generation
  symbols:
  - split_bill
  start: &id001 |
    """Restaurant bills, in whole cents."""


    def require_positive(value: int, what: str) -> None:
        if value <= 0:
            raise ValueError(f"{what} must be positive")


    class Tab:
        def __init__(self) -> None:
            self.items: list[tuple[int, bool]] = []

        def add(self, cents: int, voided: bool = False) -> None:
            require_positive(cents, "price")
            self.items.append((cents, voided))

        def total(self) -> int:
            return sum(cents for cents, _ in self.items)
  replies:
    fence without a language: |
      ```
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    no fence, prose on both sides: |
      Here you go:

      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      That's all; it uses the module's own check.
    backticks in prose, then a fence that is never closed: |
      I put the answer in a ``` block, as asked.
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
    a wrong draft in reasoning that has no opening tag: |
      First try:
      ```python
      def split_bill(cents, guests):
          return [cents // guests] * guests
      ```
      No, that loses cents.
      </think>
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    new import and helper, then a usage example that must not be run: |
      ```python
      from itertools import repeat

      def _extras(leftover, guests):
          return [*repeat(1, leftover), *repeat(0, guests - leftover)]

      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + extra for extra in _extras(cents % guests, guests)]
      ```
      Usage:
      ```python
      print(split_bill(int(input()), 0))
      ```
    reasoning in square brackets that never reaches an answer: |
      [THINK]
      Perhaps:
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      Wait, let me check
    an end token stuck to the code: |-
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]</s>
    a body whose first line alone has one space too many: |2
           require_positive(guests, "guests")
          share, rest = divmod(cents, guests)
          return [share + (i < rest) for i in range(guests)]
    the closing tag of reasoning, quoted after the answer: |
      <think>easy</think>
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      Nothing but code follows `</think>` above.
    CRLF: "```python\r\ndef split_bill(cents, guests):\r\n    require_positive(guests, \"guests\")\r\n    return\
      \ [cents // guests + (i < cents % guests) for i in range(guests)]\r\n```"
    BOM: "\uFEFF```python\ndef split_bill(cents, guests):\n    require_positive(guests, \"guests\")\n    return\
      \ [cents // guests + (i < cents % guests) for i in range(guests)]\n```"
    tabs: "```python\ndef split_bill(cents, guests):\n\trequire_positive(guests, \"guests\")\n\treturn [cents //\
      \ guests + (i < cents % guests) for i in range(guests)]\n```"
    two spaces: |-
      ```python
      def split_bill(cents, guests):
        require_positive(guests, "guests")
        return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    indented code: |-
      ```python
         def split_bill(cents, guests):
             require_positive(guests, "guests")
             return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    fence in a list: |-
      1. Add this:

         ```python
         def split_bill(cents, guests):
             require_positive(guests, "guests")
             return [cents // guests + (i < cents % guests) for i in range(guests)]
         ```
      2. Done.
    tildes: |-
      ~~~py
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ~~~
    four backticks: |-
      ````Python3
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ````
    fence after prose: |-
      Here it is: ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    fence closed on the last line: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]```
    file name on the fence: |-
      ```python title="src/bills.py"
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    file name as the language: |-
      ```src/bills.py
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    file name in the block: |-
      ```python
      src/bills.py
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    code tags: |-
      <code>
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      </code>
    PYTHON tags: |-
      [PYTHON]
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      [/PYTHON]
    helper in a later block: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, 'guests')
          return _shares(cents, guests)
      ```
      with
      ```python
      def _shares(cents, n):
          return [cents // n + (i < cents % n) for i in range(n)]
      ```
    helper in an earlier block: |-
      ```python
      def _shares(cents, n):
          return [cents // n + (i < cents % n) for i in range(n)]
      ```
      then
      ```python
      def split_bill(cents, guests):
          require_positive(guests, 'guests')
          return _shares(cents, guests)
      ```
    import in its own block: |-
      ```python
      import math
      ```
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [math.floor(cents / guests) + (i < cents % guests) for i in range(guests)]
      ```
    draft, then the answer: |-
      ```python
      def split_bill(cents, guests):
          return []
      ```
      Wait, better:
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    broken draft, then the answer: |-
      ```python
      def split_bill(cents, guests:```
      Sorry:
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    answer, then a stub of it: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      Its signature is
      ```python
      def split_bill(cents, guests): ...
      ```
    answer, then tests: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      ```python
      from bills import split_bill
      import nose
      def test_it():
          assert 0
      ```
    answer, then output and shell: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      ```
      [34, 33, 33]
      ```
      ```bash
      pytest -q
      ```
    answer, then a session: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      ```python
      >>> split_bill(1, 0)
      ValueError
      ```
    example in the same block: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      shares = split_bill(1, 0)
      print(shares)
      ```
    main guard: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      if __name__ == '__main__':
          split_bill(1, 0)
      ```
    whole module: |-
      ```python
      """Restaurant bills, in whole cents."""


      def require_positive(value: int, what: str) -> None:
          if value <= 0:
              raise ValueError(f"{what} must be positive")


      class Tab:
          def __init__(self) -> None:
              self.items: list[tuple[int, bool]] = []

          def add(self, cents: int, voided: bool = False) -> None:
              require_positive(cents, "price")
              self.items.append((cents, voided))

          def total(self) -> int:
              return sum(cents for cents, voided in self.items if not voided)


      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    whole module, unfenced: |
      """Restaurant bills, in whole cents."""


      def require_positive(value: int, what: str) -> None:
          if value <= 0:
              raise ValueError(f"{what} must be positive")


      class Tab:
          def __init__(self) -> None:
              self.items: list[tuple[int, bool]] = []

          def add(self, cents: int, voided: bool = False) -> None:
              require_positive(cents, "price")
              self.items.append((cents, voided))

          def total(self) -> int:
              return sum(cents for cents, voided in self.items if not voided)


      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
    module with elisions: |-
      ```python
      def require_positive(value, what):
          ...

      class Tab:
          ...

      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    import of its own module: |-
      ```python
      from bills import require_positive

      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    think tags: |-
      <think>
      ```python
      def split_bill(cents, guests):
          return []
      ```
      </think>
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    cut in the explanation: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      This works because
      ```python
      print(split_bill(1000,
    cut in a repeat: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      Again:
      ```python
      def split_bill(cents, guests):
          return [cents //
    cut in an unused helper: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      def describe(shares):
          return ', '.join(
    decorated: |-
      ```python
      import functools

      @functools.lru_cache(maxsize=None)
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    fence in its docstring: |-
      ```python
      def split_bill(cents, guests):
          """Use:
          ```
          x
          ```
          """
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    constant: |-
      ```python
      LABEL = 'guests'

      def split_bill(cents, guests):
          require_positive(guests, LABEL)
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    table filled by a call: |-
      ```python
      SEATS = []
      def _fill():
          SEATS.extend(range(9))
      _fill()
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in SEATS[:guests]]
      ```
    table filled afterwards: |-
      ```python
      SEATS = None
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in SEATS[:guests]]
      def _fill():
          global SEATS
          SEATS = range(9)
      _fill()
      ```
    table changed by a library: |-
      ```python
      import heapq
      SEATS = [1, 2, 0]
      heapq.heapify(SEATS)
      SEATS.sort()
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in SEATS[:guests]]
      ```
    table filled by decorators: |-
      ```python
      SEATS = []
      def seat(f):
          SEATS.append(f())
      @seat
      def _():
          return 0
      @seat
      def _():
          return 1
      @seat
      def _():
          return 2
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in SEATS[:guests]]
      ```
    wrapped afterwards: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [-1 + cents // guests + (i < cents % guests) for i in range(guests)]
      def _up(f):
          return lambda *a: [n + 1 for n in f(*a)]
      split_bill = _up(split_bill)
      ```
    example that takes its name: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
      Use:
      ```python
      split_bill = split_bill(1, 1)
      ```
    own tests, run at once: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      def check():
          assert split_bill(1, 1) == 'wrong'
      check()
      ```
    example's set-up: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]

      tab = Tab()
      tab.add(-1)
      ```
    non-ASCII: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "Gäste 👥")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    no colon: |-
      ```python
      def split_bill(cents, guests)
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    cut short: "```python\ndef split_bill(cents, guests):\n    require_positive(guests, \"guests\")\n    return\
      \ [cents // guests + (i < cents % guests) for "
    broken helper: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, 'guests')
          return _shares(cents, guests)

      def _shares(cents, n)
          return [cents // n + (i < cents % n) for i in range(n)]
      ```
    found only by compiling: |-
      ```python
      def split_bill(cents, guests):
          await cents
      ```
    empty: ''
    refusal: Sorry, I cannot.
    reasoning that never ends: |-
      <think>
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    another name: |-
      ```python
      def share_out(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    end of turn: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```<|im_end|>
- name: method
  type: repair
  symbols:
  - Tab.total
  start: *id001
  replies:
    a method given without its class: |
      ```python
          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    a class with its other methods left out: |
      ```python
      class Tab:
          # ... the rest is unchanged ...

          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    unrelated code earns nothing from tests that already passed: |
      ```python
      import re
      ```
    right answer that breaks existing behaviour: |
      ```python
      class Tab:
          def add(self, cents, voided=False):
              self.items.append((cents, voided))

          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    a search and replace block: |
      src/bills.py
      ```python
      <<<<<<< SEARCH
              return sum(cents for cents, _ in self.items)
      =======
              return sum(cents for cents, voided in self.items if not voided)
      >>>>>>> REPLACE
      ```
    a patch in the envelope that Codex models write: |
      *** Begin Patch
      *** Update File: src/bills.py
      @@ def total(self) -> int:
      -        return sum(cents for cents, _ in self.items)
      +        return sum(cents for cents, voided in self.items if not voided)
      *** End Patch
    a diff with git's marker for a missing last line end: |
      ```diff
      --- a/src/bills.py
      +++ b/src/bills.py
      @@ -17,2 +17,2 @@
           def total(self) -> int:
      -        return sum(cents for cents, _ in self.items)
      +        return sum(cents for cents, voided in self.items if not voided)
      \ No newline at end of file
      ```
    method at the margin: |-
      ```python
      def total(self):
          return sum(cents for cents, voided in self.items if not voided)
      ```
    bare body, fenced: |-
      ```python
          return sum(cents for cents, voided in self.items if not voided)
      ```
    bare body at the margin: |-
      ```python
      return sum(cents for cents, voided in self.items if not voided)
      ```
    bare body, unfenced: |2
              return sum(cents for cents, voided in self.items if not voided)
    bare body, first line stripped: |
      paid = 0
          for cents, voided in self.items:
              paid += 0 if voided else cents
          return paid
    method, first line stripped: |
      def total(self):
              return sum(cents for cents, voided in self.items if not voided)
    old code, then new: |-
      Change
      ```python
      def total(self) -> int:
          return sum(cents for cents, _ in self.items)
      ```
      to
      ```python
      def total(self):
          return sum(cents for cents, voided in self.items if not voided)
      ```
    new code, then the old quoted: |-
      ```python
      def total(self):
          return sum(cents for cents, voided in self.items if not voided)
      ```
      It was
      ```python
      def total(self) -> int:
          return sum(cents for cents, _ in self.items)
      ```
    new code, then the old without its annotation: |-
      ```python
      def total(self):
          return sum(cents for cents, voided in self.items if not voided)
      ```
      It was
      ```python
      def total(self):
          return sum(cents for cents, _ in self.items)
      ```
    new line instead of the old: |-
      Use
      ```python
          return sum(cents for cents, voided in self.items if not voided)
      ```
      instead of
      ```python
          return sum(cents for cents, _ in self.items)
      ```
    class with methods of comments: |-
      ```python
      class Tab:
          def __init__(self):
              # as before
              # ...

          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    body that closes the prompt's fence: |2-
              return sum(cents for cents, voided in self.items if not voided)
      ```

      This skips voided items.
    class with dots: |-
      ```python
      class Tab:
          ...

          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    class with stubs: |-
      ```python
      class Tab:
          def add(self, cents, voided=False):
              ...
          def total(self):
              return sum(cents for cents, voided in self.items if not voided)
      ```
    whole module: |-
      ```python
      """Restaurant bills, in whole cents."""


      def require_positive(value: int, what: str) -> None:
          if value <= 0:
              raise ValueError(f"{what} must be positive")


      class Tab:
          def __init__(self) -> None:
              self.items: list[tuple[int, bool]] = []

          def add(self, cents: int, voided: bool = False) -> None:
              require_positive(cents, "price")
              self.items.append((cents, voided))

          def total(self) -> int:
              return sum(cents for cents, voided in self.items if not voided)
      ```
    helper method: |-
      ```python
      def _paid(self):
          return [c for c, v in self.items if not v]

      def total(self):
          return sum(self._paid())
      ```
    dotted name: |-
      ```python
      def Tab.total(self):
          return sum(cents for cents, voided in self.items if not voided)
      ```
    diff: |-
      ```diff
      @@ -1,2 +1,2 @@
           def total(self) -> int:
      -        return sum(cents for cents, _ in self.items)
      +        return sum(cents for cents, voided in self.items if not voided)
      ```
    unchanged: |-
      ```python
      def total(self) -> int:
          return sum(cents for cents, _ in self.items)
      ```
    string of several lines: |-
      ```python
      def total(self):
          return """a
        b
      c"""
      ```
    diff that does not fit: |-
      ```diff
      @@ -1 +1 @@
      -    return nothing
      +    return 0
      ```
- name: revision
  type: generation
  symbols:
  - split_bill
  start: *id001
  draft: |-
    ```python
    def _shares(cents, n):
        return [cents // n + (i < cents % n) for i in range(n)]

    def split_bill(cents, guests):
        return _shares(0, guests)
    ```
  replies:
    uses the draft's helper: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, 'guests')
          return _shares(cents, guests)
      ```
    needs no helper: |-
      ```python
      def split_bill(cents, guests):
          require_positive(guests, "guests")
          return [cents // guests + (i < cents % guests) for i in range(guests)]
      ```
    mends only the helper: |-
      ```python
      def _shares(cents, n):
          return [cents // n + (i + 0 < cents % n) for i in range(n)]
      ```
- name: property
  type: completion
  symbols:
  - Box.size
  start: |
    class Box:
        @property
        def size(self):
            raise NotImplementedError

        @size.setter
        def size(self, value):
            self.kept = value
  replies:
    without its decorator: |-
      ```python
      def size(self):
          return self.kept
      ```
    with it: |-
      ```python
      @property
      def size(self):
          return self.kept
      ```
- name: CRLF file
  type: completion
  symbols:
  - noon
  start: "import datetime\r\n\r\nasync def noon():\r\n    \"\"\"Midday.\"\"\"\r\n    raise NotImplementedError\r\
    \n"
  replies:
    import that clashes: |-
      ```python
      from datetime import datetime

      async def noon():
          return datetime(2000, 1, 1, 12)
      ```
    body: |-
      ```python
          return 12
      ```
- name: several files
  type: repair
  symbols:
  - due
  start: |
    from rates import rate


    def due(cents):
        assert cents
        return cents


    def free(cents):
        assert cents
  also_editable:
    src/rates.py: |
      def rate():
          return 1
    limits.txt: |
      most = 1
  replies:
    a block for each, under its name: |
      src/bills.py
      ```python
      def due(cents):
          return cents * rate()
      ```

      **src/rates.py**
      ```python
      def rate():
          return 2
      ```
    a block for the other alone: |
      ```python
      def rate():
          return 2
      ```
    a file of no language: |
      src/bills.py
      ```python
      def due(cents):
          return cents * rate()
      ```

      limits.txt
      ```text
      most = 2
      ```
    a block for a file that is not editable: |
      ```python
      def due(cents):
          return cents * rate()
      ```

      tests/driver.py
      ```python
      def rate():
          return 1
      ```
    a diff of both: |
      ```diff
      --- a/src/bills.py
      +++ b/src/bills.py
      @@ -1 +1 @@
      -    return cents
      +    return cents * rate()
      --- a/src/rates.py
      +++ b/src/rates.py
      @@ -1 +1 @@
      -    return 1
      +    return 2
      ```
    a diff with no fence, of old and new: |
      --- old
      +++ new
      @@ ... @@
      -    return cents
      +    return cents * rate()
    a diff of an unknown file: |
      ```diff
      --- a/nowhere/x.py
      +++ b/nowhere/x.py
      @@ -1 +1 @@
      -    return cents
      +    return cents * rate()
      ```
    a diff that deletes a file: |
      ```diff
      --- a/limits.txt
      +++ /dev/null
      @@ -1 +0,0 @@
      -most = 1
      --- a/src/bills.py
      +++ b/src/bills.py
      @@ -1 +1 @@
      -    return cents
      +    return cents * rate()
      ```
    search and replace in both: |
      src/bills.py
      ```python
      <<<<<<< SEARCH
          return cents
      =======
          return cents * rate()
      >>>>>>> REPLACE
      ```

      src/rates.py
      ```python
      <<<<<<< SEARCH
          return 1
      =======
          return 2
      >>>>>>> REPLACE
      ```
    search and replace, indented otherwise: |
      ```python
      <<<<<<< SEARCH
      return cents
      =======
      return cents * rate()
      >>>>>>> REPLACE
      ```
    search and replace that fits twice: |
      ```python
      <<<<<<< SEARCH
          assert cents
      =======
          return cents * rate()
      >>>>>>> REPLACE
      ```
    search and replace that fits nowhere: |
      ```python
      <<<<<<< SEARCH
          nothing();
      =======
          return cents * rate()
      >>>>>>> REPLACE
      ```
    search and replace, cut short: |-
      ```
      <<<<<<< SEARCH
          return cents
      =======
          return cents * rat
    a patch of both: |
      *** Begin Patch
      *** Update File: src/bills.py
      @@
      -    return cents
      +    return cents * rate()
      *** Update File: src/rates.py
      @@
      -    return 1
      +    return 2
      *** End Patch
    a patch that adds a file: |
      *** Begin Patch
      *** Add File: new.txt
      +new
      *** Update File: src/bills.py
      @@
      -    return cents
      +    return cents * rate()
      *** End Patch
    an edit, then the whole: "```python\n<<<<<<< SEARCH\n    return cents\n=======\n    return cents * rate() \n\
      >>>>>>> REPLACE\n```\nSo it reads:\n```python\ndef due(cents):\n    return cents * rate()\n```\n"

- name: an assignment of two names
  type: completion
  symbols: [clamp]
  start: |
    LOW, HIGH = 1, 9


    def clamp(cents):
        raise NotImplementedError
  replies:
    a new value for one: |
      ```python
      LOW = 0

      def clamp(cents):
          return max(LOW, min(HIGH, cents))
      ```
