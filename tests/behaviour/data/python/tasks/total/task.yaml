type: repair
file: src/bills.py
symbols: [Tab.total]
prompt: Guests are charged for voided items. Fix Tab.total.
