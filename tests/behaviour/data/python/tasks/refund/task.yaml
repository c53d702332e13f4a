type: completion
file: src/bills.py
symbols: [refund]
prompt: |
  Complete refund. Validate the amount, look up the user's account, and queue a notification
  of the right kind. The receipt includes the service charge.
