# Documents in several languages, and questions in one language about documents in another.
#
#   freshline up --config configs/multilingual.yaml --data ./multilingual-data
#
# Keyword search needs none of this: with the default, English-only models, other languages are ranked by BM25 alone.

embedding:
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

# The default rerankers and reading model read only English, and would push down or refuse a passage in another language.
reranker:
  model: null

# Each document's language is detected. A source's `language` holds for all of its documents instead.
sources:
  handbook: {kind: push}
  handbuch: {kind: push, language: de}
  shouce: {kind: push}
