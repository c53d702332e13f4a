type: optimization
file: src/tally.c
symbols: [is_letter, tally]
visible: [tests/cases]
prompt: Make counting letters faster.
