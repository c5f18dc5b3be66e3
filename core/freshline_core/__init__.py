"""The ledger, the index and the query path. It imports no Ray, and is given its clock and storage."""
