type: repair
file: src/report.c
symbols: [report_add]
visible: [tests/cases]
prompt: A report counts the texts that are empty, and should not. Fix report_add.
