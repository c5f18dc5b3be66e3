# Another embedder than the default, with no reranker, and a language set for each source.
#
#   freshline up --config configs/multilingual.yaml --data ./multilingual-data
#
# None of it is needed to search in several languages, or across them: the defaults do that.

embedding:
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

# The default rerankers and reading model read only English. Where nothing is in English, they need not be loaded.
reranker:
  model: null

# Each document's language is detected. A source's `language` holds for all of its documents instead.
sources:
  handbook: {kind: push}
  handbuch: {kind: push, language: de}
  shouce: {kind: push}
