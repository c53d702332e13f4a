type: refactoring
file: src/tally.c
symbols: [tally]
visible: [tests/cases]
prompt: Give tally a single return. It must still drop its copy of the text, and refuse a STOP.
