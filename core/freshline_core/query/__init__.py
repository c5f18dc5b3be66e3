"""The read path, free of Ray: retrieve, rerank, judge freshness, record."""
