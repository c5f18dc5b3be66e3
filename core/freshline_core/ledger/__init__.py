"""The system of record: one hash-chained sequence of events per tenant, and the rows that go with it."""
