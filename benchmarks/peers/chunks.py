"""The usual RAG stack: LangChain's splitter, and LanceDB's hybrid search with and without a reranker."""

from pathlib import Path

import numpy as np
from langchain_text_splitters import RecursiveCharacterTextSplitter

from benchmarks.peers import encoder, lance
from benchmarks.peers.rows import Rows, Searches


def search(
    texts: dict[str, str], questions: list[str], kept: Path
) -> tuple[list[tuple[str, str]], dict[str, Searches]]:
    """Each chunk's document and text, and by set-up the searches, whose rankings are places among the chunks."""
    splitter = RecursiveCharacterTextSplitter(chunk_size=1_000, chunk_overlap=200)
    chunks = [(id, chunk) for id, text in texts.items() for chunk in splitter.split_text(text)]
    contents = [chunk for _, chunk in chunks]
    if not kept.exists():  # From the int8 encoder, as torch would take minutes more.
        np.save(kept, encoder.embed(contents)[0])
    return chunks, lance.with_and_without_reranker(
        Rows([*map(str, range(len(chunks)))], contents, np.load(kept)), questions
    )
