seed: 0
asked_for: 3
made: 3
tests_left_out: {}
functions_left_out: {}
files_left_out: {}
