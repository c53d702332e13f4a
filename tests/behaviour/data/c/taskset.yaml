name: tally
language: c
source_roots: [include]
