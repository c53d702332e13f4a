changed_lines: 16
