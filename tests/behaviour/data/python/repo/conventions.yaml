- name: money-in-cents
  text: Amounts of money are whole cents, never floats.
  keywords: [cents, share]
  examples: [bills.require_positive]
  applies_to: ["bills.*"]
