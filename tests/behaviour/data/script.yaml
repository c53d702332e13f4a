# What the scripted model answers, by task and step. `navigate` stands for each navigate-N that is not listed.
replies:
  split: &tidy
    decompose: |
      1. How does this module refuse a bad number?
      2. Which exception does validate_password raise?
      3. What does a tab hold?
    navigate-1: "MORE: require_positive ValueError"
    trace: |
      require_positive refuses a bad number.
      Tab.items holds cents and whether they are voided.
    write: poor
    direct: |
      1. When a number is below one, call require_positive.
      2. **When** in doubt, call ask_the_waiter().
      - If cents are left over, use divmod(cents, guests) and strlen(text).
      Rules end here.
    refine-1: better
    refine-2: worse
    refine-3: as good
  total: &sloppy
    decompose: I would rather write the code.
    navigate: Perhaps.
    trace: "<think>Hm.</think>Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. Walk the items and add what is not voided. "
    write: broken
    repair-0: I cannot.
    direct: Just be careful.
    refine-1: broken
    repair-1: worse
    refine-2: Sorry.
    refine-3: right
  refund: &reasoning
    decompose: |
      <think>1. Is this a question?</think>
      ["How is a user looked up?", "Which kind of notification fits a refund?", "What does enqueue return?",
       "How does send_email fail?", "Is there a fifth question?"]
    navigate-1: "**more**: get_user deleted account"
    navigate-2: "<think>DONE</think>MORE: Receipt"
    navigate-3: ABSENT
    navigate-4: done.
    navigate: "MORE: service_charge convention cents"
    trace: accounts.get_user, then notify.
    write: better
    direct: |
      When the amount is bad, raise.
      When the amount is bad, raise.
      When there is no user, return None.
      When there is one, invoke the `accounts.get_user` function.
      If it is queued, call send_a_pigeon first.
      When the guest(s) agree, go on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on, and on.
      When it is done, return a Receipt(user_id, cents).
      When a seventh rule comes, drop it.
    refine-1: right
  one-exit:
    <<: *tidy
    decompose: |
      - What does grab return when memory runs out?
      - Who calls tally?
    navigate-1: "MORE: drop block"
    trace: grab, is_letter, STOP, drop.
  empty: *sloppy
  faster:
    <<: *reasoning
    decompose: |
      Which sorter counts letters?
      What does a report hold?
    navigate: "MORE: verdict REFUSED IS_EMPTY"

# By candidate: how many of three tests it passes, and what they say.
feedback:
  workspace: [1, FAILED tests/test_bills.py::test_total]
  right: [3, ""]
  better: [2, "FAILED tests/test_bills.py::test_one\nE   assert [] == [7]"]
  as good: [2, "TIMEOUT tests/test_bills.py::test_one\nIt did not finish within the time limit."]
  poor:
    - 1
    - |
      FAILED tests/test_bills.py::test_even
      tests/test_bills.py:5: in test_even
          assert split_bill(900, 3)
                 ^^^^^^^^^^^^^^^^^^
      src/bills.py:44: in split_bill
          return shares
      E   NameError: name 'shares' is not defined

      FAILED tests/test_bills.py::test_one
      tests/test_bills.py:9: in test_one
      src/bills.py:44: in split_bill
          return shares
      E   NameError: name 'shares' is not defined

      FAILED tests/test_bills.py::test_none
      E   NameError: name 'shares' is not defined
  worse:
    - 0
    - |
      FAILED tests/test_many.py::test_0
      E   assert shares(0) == [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33]

      FAILED tests/test_many.py::test_1
      E   assert shares(1) == [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34]

      FAILED tests/test_many.py::test_2
      E   assert shares(2) == [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35]

      FAILED tests/test_many.py::test_3
      E   assert shares(3) == [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36]

      FAILED tests/test_many.py::test_4
      E   assert shares(4) == [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37]

      FAILED tests/test_many.py::test_5
      E   assert shares(5) == [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38]

      FAILED tests/test_many.py::test_6
      E   assert shares(6) == [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39]

      FAILED tests/test_many.py::test_7
      E   assert shares(7) == [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40]

      FAILED tests/test_many.py::test_8
      E   assert shares(8) == [8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41]

      FAILED tests/test_many.py::test_9
      E   assert shares(9) == [9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42]

      FAILED tests/test_many.py::test_10
      E   assert shares(10) == [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43]
